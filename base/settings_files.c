/*
 * A settings file has lines of `NAME = VALUE`. A comment starts with # or ; at the start of a line
 * or after a space, except within a quoted value. An empty value takes back what the files have
 * said of that setting so far. `[KIND NAME]` starts a section, which lasts until the next heading
 * or the end of the file; a heading of one word only groups lines for the reader.
 */
#include <ctype.h>
#include <dirent.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/settings_reader.h"
#include "base/text.h"

#define FILE_MAX_BYTES (1 << 20)
/* With these two, the searches for a name or a value stay quick. */
#define MAX_SECTIONS 1000
#define MAX_VALUES 20000
#define DROP_IN_SUFFIX ".conf"

struct place {
	const char *folder; /* NULL for a pipe */
	const char *origin;
	size_t section;
};

static bool starts_comment(const char *at)
{
	return *at == '#' || *at == ';';
}

static char *cut_comment(char *text)
{
	char *end = text;

	while (*end && !(isspace((unsigned char)*end) && starts_comment(end + 1)))
		end++;
	*end = 0;
	return text_trim(text);
}

static char *read_value(char *text)
{
	char *start = text + strspn(text, " \t");

	for (char *end = start;
	     *start && strchr("\"'", *start) && (end = strchr(end + 1, *start));) {
		const char *rest = end + 1 + strspn(end + 1, " \t");

		if (!*rest || starts_comment(rest)) {
			*end = 0;
			return start + 1;
		}
	}
	return cut_comment(text);
}

/* As for git, a colon before the first slash makes a URL, or here a credential. */
static bool is_relative_path(const char *text)
{
	return *text != '/' && strcmp(text, "-") != 0 && text[strcspn(text, ":/")] != ':';
}

static bool is_word(const char *text)
{
	for (const char *c = text; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("-_.", *c))
			return false;
	return *text;
}

static int read_assignment(struct settings_reader *reader, char *text, const struct place *place)
{
	char *rest = text;
	const char *name = text_trim(strsep(&rest, "=:"));

	/* The line is not repeated, since it may be a secret that was pasted in the wrong place. */
	if (!rest || !is_word(name))
		return error_set(reader->error, -EINVAL, "expected NAME = VALUE");

	struct slot *slot = reader_find(reader, place->section, name);
	if (!slot)
		return reader_refuse_name(reader, place->section, "", name);
	if (slot->is_flag_only)
		return error_set(reader->error, -EINVAL, "--%s can only be a flag", name);
	if (reader_given(reader, slot)->count >= MAX_VALUES)
		return error_set(reader->error, -EFBIG, "more than %d settings", MAX_VALUES);

	const char *value = read_value(rest);
	AUTO_FREE char *path = NULL;
	if (*value && place->folder && setting_is_path(slot->setting) && is_relative_path(value))
		path = xasprintf("%s/%s", place->folder, value);
	if (*value || slot->setting->if_empty)
		reader_give(reader, slot, LAYER_FILES, path ?: value, place->origin);
	else
		reader_reset(reader, slot, LAYER_FILES);
	return 0;
}

/* A name that has come before continues that section, so that a drop-in can amend it. */
static int open_section(struct settings_reader *reader, const struct section_kind *kind,
			const char *name, struct place *place)
{
	struct command_line *line = reader->line;

	for (place->section = 1; place->section <= line->sections.count; place->section++) {
		const struct settings_section *known = &line->sections.items[place->section - 1];

		if (known->kind == kind && !strcmp(known->name, name))
			return 0;
	}
	if (line->sections.count == MAX_SECTIONS)
		return error_set(reader->error, -EFBIG, "more than %d sections", MAX_SECTIONS);

	void *values = xcalloc(1, kind->values_size);
	*LIST_ADD(&line->sections) =
		(struct settings_section){ kind, strtab_keep(&line->texts, name),
					   strtab_keep(&line->texts, place->origin), values };
	settings_defaults(kind->table, values);
	reader_add_slots(reader, &(struct setting_group){ kind->table, values, true },
			 place->section);
	return 0;
}

static const struct section_kind *find_kind(const struct settings_home *home, const char *word,
					    size_t max_distance)
{
	for (size_t i = 0; home && home->sections && home->sections[i]; i++)
		if (text_distance(word, home->sections[i]->name) <= max_distance)
			return home->sections[i];
	return NULL;
}

static int read_heading(struct settings_reader *reader, char *text, struct place *place)
{
	if (!text_ends_with(cut_comment(text), "]"))
		return error_set(reader->error, -EINVAL, "expected ] at the end of the heading");
	text[strlen(text) - 1] = 0;

	char *rest = text_trim(text + 1);
	const char *word = strsep(&rest, " \t"), *name = rest ? read_value(rest) : "";
	const struct section_kind *kind = find_kind(reader->usage->home, word, 2);

	place->section = 0;
	if (!kind)
		return *name ? error_set(reader->error, -EINVAL, "unknown section %.60s", word) : 0;
	if (strcmp(word, kind->name) != 0 || !*name)
		return error_set(reader->error, -EINVAL, "did you mean [%s %.60s]?", kind->name,
				 *name ? name : "NAME");
	return open_section(reader, kind, name, place);
}

static int read_lines(struct settings_reader *reader, const char *path, const char *folder,
		      char *text)
{
	struct place place = { folder };
	size_t number = 0;

	/* Text that is copied from a web page has no-break spaces. */
	for (char *at = text; (at = strstr(at, "\u00a0"));)
		at[0] = at[1] = ' ';
	for (char *line; (line = text_next_line(&text));) {
		AUTO_FREE char *origin = xasprintf("%s, line %zu", path, ++number);

		line = text_trim(line);
		place.origin = origin;
		if (!*line || starts_comment(line))
			continue;
		int err = *line == '[' ? read_heading(reader, line, &place) :
					 read_assignment(reader, line, &place);
		if (err)
			return error_wrap(reader->error, err, "%s", origin);
	}
	return 0;
}

/* Standard input has no folder of its own, even where it comes from a file. */
static bool is_pipe(const char *path)
{
	struct stat status;

	return !strcmp(path, "-") || !strcmp(path, "/dev/stdin") ||
	       (!stat(path, &status) && S_ISFIFO(status.st_mode));
}

static int read_file(struct settings_reader *reader, const char *path)
{
	struct command_line *line = reader->line;
	AUTO_CLEAR(buf) struct buf bytes = {};
	int err = file_read(path, FILE_MAX_BYTES, &bytes, reader->error);

	if (err)
		return err;

	AUTO_FREE char *text = text_decode(bytes.data, bytes.size);
	AUTO_FREE char *copy = xstrdup(path);
	line->has_pipe |= is_pipe(path);
	*LIST_ADD(&line->files) = strtab_keep(&line->texts, path);
	return read_lines(reader, path, is_pipe(path) ? NULL : dirname(copy), text);
}

/* Editors and package managers leave their copies under other names. */
static int is_drop_in(const struct dirent *entry)
{
	return *entry->d_name != '.' && text_ends_with(entry->d_name, DROP_IN_SUFFIX);
}

/* Not alphasort, whose order depends on the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int read_drop_ins(struct settings_reader *reader, const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_drop_in, compare_names), err = 0;

	if (count < 0 && errno != ENOENT)
		return error_from_errno(reader->error, "cannot read %s", folder);
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, entries[i]->d_name);

		err = err ?: read_file(reader, path);
		free(entries[i]);
	}
	return err;
}

int reader_read_files(struct settings_reader *reader, const char *path, bool may_be_absent)
{
	AUTO_FREE char *folder = xasprintf("%s.d", path);
	struct stat status;
	bool is_absent = may_be_absent && lstat(path, &status) && errno == ENOENT;
	int err = is_absent ? 0 : read_file(reader, path);

	return err ?: read_drop_ins(reader, folder);
}
