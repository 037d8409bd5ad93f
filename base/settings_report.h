/* What a daemon says about the settings that it has read. */
#pragma once

#include "base/settings.h"

/*
 * For an error from a check of the parsed values. Puts in front the file and line of the first
 * setting that it mentions, as --NAME or by its path, unless that came from a flag. Returns err.
 */
int settings_locate_error(const struct command_line *line, int err, struct error *error);
/* The answer to --check-config: each value in force with its origin, and no secret. Nothing after
 * the flag --quiet. */
void settings_print(const struct command_line *line);
/* The last value that was given for a setting, or NULL. */
const struct given_setting *settings_find_given(const struct command_line *line, const char *name);
/* Appends, between commas, the names of the settings that differ and that no reload takes up. */
void settings_list_restarts(const struct command_line *started, const struct command_line *next,
			    struct buf *names);
