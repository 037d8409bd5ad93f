/*
 * Settings as tables. One row gives the flag, the key in a --config file, the default and the help
 * line. Flags override the file, which overrides the defaults; an unknown name is an error.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "base/strtab.h"

/* The strings belong to the command line that they were parsed from. */
struct string_list {
	const char **items;
	size_t count, capacity;
};

/* Stores text's value in field, or says in error what is wrong with it. */
typedef int setting_parser(const char *text, void *field, struct error *error);

setting_parser parse_flag;	/* bool; takes no value, and --no-NAME turns it off */
setting_parser parse_text;	/* const char *, not empty */
setting_parser parse_list;	/* struct string_list; may be given many times */
setting_parser parse_count;	/* uint64_t */
setting_parser parse_bytes;	/* uint64_t; 64M, 1.5G */
setting_parser parse_number;	/* double, not negative */
setting_parser parse_fraction;	/* double from 0 to 1; 0.005 or 0.5% */
setting_parser parse_duration;	/* double, seconds; 250ms, 15m */
setting_parser parse_seconds;	/* int64_t, whole seconds; 90, 15m */
setting_parser parse_timestamp; /* int64_t, Unix seconds */

/* For parsers of enumerations: the position of text in a NULL-terminated list, or -EINVAL. */
int parse_choice(const char *text, const char *const *choices, struct error *error);

struct setting {
	const char *name; /* NULL ends the table */
	setting_parser *parse;
	size_t offset;
	const char *fallback; /* NULL leaves the field as it is */
	const char *help;
	const char *value_name; /* in the help; the parser suggests one */
	char letter;		/* the short flag, if any */
	bool required;
};

/* A table and the struct that it fills. Lists of them end with {}. */
struct setting_group {
	const struct setting *table;
	void *values;
};

struct usage {
	const char *synopsis;	 /* "stackshift top --data DIR [OPTION...]" */
	const char *description; /* whole lines */
	const char *examples;	 /* whole lines, indented by two spaces */
};

/* A value as the user wrote it, in a flag or in the --config file. */
struct given_setting {
	const struct setting *setting;
	const char *text;
};

/* Owns what the parsed fields point to, so it must outlive their use. */
struct command_line {
	struct string_list arguments; /* what is not a flag, and everything after "--" */
	LIST(struct given_setting) given;
	struct strtab texts;
	LIST(void *) allocations;
};

#define SETTINGS_HELP_SHOWN 1

/*
 * argv[0] is skipped. Also knows --config FILE, --verbose, --quiet and --help. Returns 0, a
 * negative errno, or SETTINGS_HELP_SHOWN after printing the help on standard output.
 */
int settings_parse(const struct usage *usage, const struct setting_group *groups, int argc,
		   char **argv, struct command_line *line, struct error *error);
void command_line_clear(struct command_line *line);

/* Whether setting is one of the table's rows. */
bool settings_has(const struct setting *table, const struct setting *setting);
/* Gives every field of one table its default. */
void settings_defaults(const struct setting *table, void *values);
/* Sets one field by name, as a query parameter does; text must outlive the field. */
int settings_set(const struct setting_group *groups, const char *name, const char *text,
		 struct error *error);
