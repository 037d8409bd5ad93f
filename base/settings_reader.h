/* What the sources of settings share while they are read. Only base/settings*.c include it. */
#pragma once

#include "base/settings.h"

/* They are read from the strongest to the weakest. */
enum layer { LAYER_DEFAULT, LAYER_SYSTEMD, LAYER_FILES, LAYER_ENVIRONMENT, LAYER_FLAGS };

/* A setting bound to its field. */
struct slot {
	const struct setting *setting;
	void *field;
	size_t section; /* its position in line->sections plus one, or 0 */
	bool is_live, is_flag_only, is_filled;
	enum layer layer; /* that its values come from */
};

struct settings_reader {
	const struct usage *usage;
	LIST(struct slot) slots;
	const char *folder; /* of a daemon's files and credentials; NULL with --no-config */
	struct command_line *line;
	struct error *error;
};

/* Leaves out the names that the section has. Earlier pointers to slots are void afterwards. */
void reader_add_slots(struct settings_reader *reader, const struct setting_group *group,
		      size_t section);
struct slot *reader_find(const struct settings_reader *reader, size_t section, const char *name);
/* The name that was probably meant, or NULL. */
const char *reader_guess(const struct settings_reader *reader, size_t section, const char *name);
/* Says that there is no such setting, and returns -EINVAL. */
int reader_refuse_name(const struct settings_reader *reader, size_t section, const char *dashes,
		       const char *name);
/* The list that holds the slot's values, among others. */
struct given_list *reader_given(const struct settings_reader *reader, const struct slot *slot);
/* Notes a copy of a value, unless a stronger layer has given one. origin is NULL for a flag. */
void reader_give(struct settings_reader *reader, struct slot *slot, enum layer layer,
		 const char *text, const char *origin);
/* Forgets the values that this layer has given. */
void reader_reset(struct settings_reader *reader, struct slot *slot, enum layer layer);

const char *setting_value_name(const struct setting *setting);
bool setting_is_path(const struct setting *setting);

/* settings_files.c: the file, and then the drop-ins of PATH.d. */
int reader_read_files(struct settings_reader *reader, const char *path, bool may_be_absent);

/* settings_daemon.c */
char *setting_variable(const struct settings_home *home, const struct setting *setting);
void reader_read_environment(struct settings_reader *reader);
/* $STATE_DIRECTORY, and the credentials that exist. */
void reader_read_systemd(struct settings_reader *reader);
/* Turns credential:NAME into that credential's path, and leaves other texts alone. */
int reader_resolve_credential(struct settings_reader *reader, const char **text);

/* settings_help.c */
void reader_print_help(const struct settings_reader *reader);
void reader_print_help_json(const struct settings_reader *reader);
