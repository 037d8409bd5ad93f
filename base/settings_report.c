#include "base/settings_report.h"

#include <ctype.h>
#include <string.h>

#include "base/settings_reader.h"
#include "base/text.h"

#define ORIGIN_COLUMN 44

static bool is_overridden(const struct given_list *list, const struct given_setting *given)
{
	if (given->setting->parse == parse_list)
		return false;
	for (const struct given_setting *later = given + 1; later < list->items + list->count;
	     later++)
		if (later->setting == given->setting)
			return true;
	return false;
}

/* Where word stands in text, other than as the start of a longer name or path. */
static const char *find_word(const char *text, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = text; length && (at = strstr(at, word)); at++)
		if (!isalnum((unsigned char)at[length]) &&
		    (!at[length] || !strchr("-/.", at[length])))
			return at;
	return NULL;
}

/* One value of many is known by its text. */
static const char *find_mention(const char *text, const struct given_setting *given)
{
	AUTO_FREE char *flag = xasprintf("--%s", given->setting->name);
	AUTO_FREE char *quoted = xasprintf("'%.40s%s", given->text,
					   strlen(given->text) > 40 ? "" : "'");
	const char *mention = find_word(text, flag);

	if (given->setting->parse == parse_list && !strstr(text, quoted))
		mention = NULL;
	if (!mention && setting_is_path(given->setting))
		return find_word(text, given->text);
	return mention;
}

int settings_locate_error(const struct command_line *line, int err, struct error *error)
{
	const char *first = NULL, *origin = NULL;

	if (!err)
		return 0;
	LIST_EACH(given, &line->given) {
		const char *mention = given->origin ? find_mention(error->text, given) : NULL;

		if (mention && (!first || mention <= first)) {
			first = mention;
			origin = given->origin;
		}
	}
	return origin ? error_wrap(error, err, "%s", origin) : err;
}

/* A URL may have a password between its scheme and its host. */
static char *without_secrets(const struct given_setting *given)
{
	const char *text = given->text, *host = strstr(text, "://");
	const char *at = host ? memrchr(host + 3, '@', strcspn(host + 3, "/ ")) : NULL;

	if (given->setting->is_secret)
		return xstrdup("(secret)");
	return at ? xasprintf("%.*s://(secret)%s", (int)(host - text), text, at) : xstrdup(text);
}

static void print_given(const struct given_list *list)
{
	LIST_EACH(given, list) {
		if (!strcmp(given->setting->name, "check-config") || is_overridden(list, given))
			continue;

		AUTO_FREE char *value = without_secrets(given);
		AUTO_FREE char *row = xasprintf("%s = %s", given->setting->name, value);
		AUTO_FREE char *safe = text_printable(row, false);
		printf("%-*s # %s\n", ORIGIN_COLUMN - 1, safe, given->origin ?: "a flag");
	}
}

void settings_print(const struct command_line *line)
{
	if (line->log_level < LEVEL_INFO && !settings_find_given(line, "quiet")->origin)
		return;
	puts("# the settings are valid");
	LIST_EACH(file, &line->files)
		printf("# read %s\n", *file);
	if (!line->files.count)
		puts("# no settings file was read");
	print_given(&line->given);
	LIST_EACH(section, &line->sections) {
		AUTO_FREE char *name = text_printable(section->name, false);

		printf("\n[%s %s]\n", section->kind->name, name);
		print_given(&section->given);
	}
}

const struct given_setting *settings_find_given(const struct command_line *line, const char *name)
{
	const struct given_setting *last = NULL;

	LIST_EACH(given, &line->given)
		if (!strcmp(given->setting->name, name))
			last = given;
	return last;
}

/* Its values in force, a line each. */
static char *join_values(const struct command_line *line, const struct setting *setting)
{
	struct buf values = {};

	LIST_EACH(given, &line->given)
		if (given->setting == setting && !is_overridden(&line->given, given))
			buf_printf(&values, "%s\n", given->text);
	if (!values.size && setting->fallback)
		buf_printf(&values, "%s\n", setting->fallback);
	return buf_take_text(&values);
}

static void list_changed(const struct command_line *one, const struct command_line *other,
			 struct strtab *seen, struct buf *names)
{
	LIST_EACH(given, &one->given) {
		size_t count = strtab_count(seen);

		if (given->is_live || strtab_add(seen, given->setting->name) < count)
			continue;

		AUTO_FREE char *mine = join_values(one, given->setting);
		AUTO_FREE char *theirs = join_values(other, given->setting);
		if (strcmp(mine, theirs) != 0)
			buf_printf(names, "%s%s", names->size ? ", " : "", given->setting->name);
	}
}

void settings_list_restarts(const struct command_line *started, const struct command_line *next,
			    struct buf *names)
{
	AUTO_CLEAR(strtab) struct strtab seen = {};

	list_changed(next, started, &seen, names);
	list_changed(started, next, &seen, names);
}
