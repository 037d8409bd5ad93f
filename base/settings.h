/*
 * Settings as tables. One row gives the flag, the key in a settings file, a daemon's variable, the
 * default and the help line. Flags override variables, those the files, and those the defaults. An
 * unknown name is an error.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/log.h"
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
	/*
	 * In the help; the parser suggests one. FILE, DIR and PATH make the value a path: in a
	 * settings file it starts at that file's folder, and a daemon takes credential:NAME for it.
	 */
	const char *value_name;
	char letter; /* the short flag, if any */
	bool required;
	bool is_secret;		/* so it is never printed */
	const char *credential; /* a daemon's credential that is the default, if it exists */
	/* Makes an empty value an error with this advice, where it would else restore the default.
	 */
	const char *if_empty;
};

/* A table and the struct that it fills. Lists of them end with {}. */
struct setting_group {
	const struct setting *table;
	void *values;
	bool is_live;	   /* a daemon takes these up when it reloads */
	bool is_flag_only; /* no file or variable may set them */
};

/* What `[KIND NAME]` starts in a settings file: one more struct, which the table fills. */
struct section_kind {
	const char *name;
	const struct setting *table;
	size_t values_size;
};

/*
 * Where a daemon finds settings unasked. For the name "agent": agent.conf and agent.conf.d/ in
 * /etc/stackshift, the variables STACKSHIFT_AGENT_*, and the credentials agent_*.
 */
struct settings_home {
	const char *name;
	const char *state_setting;		    /* its default is systemd's $STATE_DIRECTORY */
	const struct section_kind *const *sections; /* ends with NULL; may be NULL */
};

struct usage_command {
	const char *name; /* NULL ends the list */
	const char *summary, *group;
};

struct usage {
	const char *synopsis;		      /* "stackshift top --data DIR [OPTION...]" */
	const char *description;	      /* whole lines */
	const char *examples;		      /* whole lines, indented by two spaces */
	const struct usage_command *commands; /* that may follow; may be NULL */
	const struct settings_home *home;     /* NULL unless it is a daemon */
};

/* A value as the user wrote it, except that a path has been resolved. */
struct given_setting {
	const struct setting *setting;
	const char *text;
	const char *origin; /* "FILE, line N" or a variable's name; NULL for a flag */
	bool is_live;
};

struct given_list {
	struct given_setting *items;
	size_t count, capacity;
};

struct settings_section {
	const struct section_kind *kind;
	const char *name;
	const char *origin; /* of its first heading */
	void *values;
	struct given_list given;
};

/* Owns what the parsed fields point to, so it must outlive their use. */
struct command_line {
	struct string_list arguments; /* what is not a flag, and everything after "--" */
	struct given_list given;      /* less what a stronger source has overridden */
	LIST(struct settings_section) sections;
	struct string_list files; /* that were read, in order */
	enum log_level log_level;
	bool only_checks; /* a daemon's --check-config */
	bool has_pipe;	  /* so the settings cannot be read a second time */
	struct strtab texts;
	LIST(void *) allocations;
};

#define SETTINGS_HELP_SHOWN 1
#define SETTINGS_STATE_VARIABLE "STATE_DIRECTORY"

/*
 * argv[0] is skipped. Also knows --config FILE, --verbose, --quiet, --version and --help. Returns
 * 0, SETTINGS_HELP_SHOWN after answering one of the last two on standard output, -EBADMSG for
 * trouble with a file or variable, or another errno. Sets the log's level, except for a daemon,
 * which may yet reject what was read.
 */
int settings_parse(const struct usage *usage, const struct setting_group *groups, int argc,
		   char **argv, struct command_line *line, struct error *error);
void command_line_clear(struct command_line *line);
/* Answers --help-json for a command that has no options, only further commands. */
void settings_print_commands(const struct usage *usage);

/* Whether setting is one of the table's rows. */
bool settings_has(const struct setting *table, const struct setting *setting);
/* Gives every field of one table its default. */
void settings_defaults(const struct setting *table, void *values);
/* Sets one field by name, as a query parameter does; text must outlive the field. */
int settings_set(const struct setting_group *groups, const char *name, const char *text,
		 struct error *error);
