/* A subcommand of `stackshift`. Each is one file that ends in COMMAND(). */
#pragma once

#include "base/json.h"
#include "base/settings.h"

enum exit_code { EXIT_OK = 0, EXIT_REGRESSED = 1, EXIT_ERROR = 2, EXIT_INCONCLUSIVE = 3 };

/* The headings of `stackshift --help`, in order. */
enum command_group {
	GROUP_DATA_IN,
	GROUP_ASKING,
	GROUP_DATASET,
	GROUP_BEFORE_PRODUCTION,
	GROUP_UPKEEP,
	GROUP_HIDDEN
};

struct command {
	const char *name;
	enum command_group group;
	const char *summary;
	/*
	 * argv[0] is the command's name. Returns an exit code, or a negative errno with error set.
	 */
	int (*run)(int argc, char **argv, struct command_line *line, struct error *error);
};

/* The linker gathers these into the table that main searches. */
#define COMMAND(...)                                                                            \
	static const struct command this_command = { __VA_ARGS__ };                             \
	__attribute__((used,                                                                    \
		       section("commands"))) static const struct command *const command_entry = \
		&this_command

/* Returned by command_parse, and passed on by run, once --help has been answered. */
#define COMMAND_HELP_SHOWN (-ECANCELED)
#define ANY_NUMBER SIZE_MAX

/* settings_parse, plus a check on the number of arguments. */
int command_parse(const struct usage *usage, const struct setting_group *groups,
		  size_t min_arguments, size_t max_arguments, int argc, char **argv,
		  struct command_line *line, struct error *error);
/* Prints one JSON value on standard output. */
void command_print_json(const json_t *value);
void command_write_json(const json_t *value, FILE *stream);
