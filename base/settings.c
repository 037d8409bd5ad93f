#include "base/settings.h"

#include <assert.h>
#include <ini.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define CONFIG_MAX_BYTES (1 << 20)
#define HELP_COLUMN 26

struct common {
	const char *config;
	bool verbose, quiet, help;
};

#define FIELD(name) offsetof(struct common, name)
static const struct setting common_table[] = {
	{ "config", parse_text, FIELD(config), NULL, "read settings from lines of NAME = VALUE",
	  "FILE" },
	{ "verbose", parse_flag, FIELD(verbose), NULL, "log more" },
	{ "quiet", parse_flag, FIELD(quiet), NULL, "log only warnings and errors" },
	{ "help", parse_flag, FIELD(help), NULL, "show this help", .letter = 'h' },
	{},
};

/* A setting bound to its field. */
struct slot {
	const struct setting *setting;
	void *field;
	bool from_flag, from_file;
};

struct parser {
	LIST(struct slot) slots;
	struct command_line *line;
	struct error *error;
	int file_err;
};

static void parser_clear(struct parser *parser)
{
	free(parser->slots.items);
}

static void add_slots(struct parser *parser, const struct setting_group *groups)
{
	for (; groups->table; groups++)
		for (const struct setting *setting = groups->table; setting->name; setting++)
			*LIST_ADD(&parser->slots) =
				(struct slot){ setting, (char *)groups->values + setting->offset };
}

static struct slot *find_slot(const struct parser *parser, const char *name)
{
	LIST_EACH(slot, &parser->slots)
		if (!strcmp(slot->setting->name, name))
			return slot;
	return NULL;
}

static int unknown_name(const struct parser *parser, const char *dashes, const char *name)
{
	size_t best = MIN(strlen(name) / 3 + 2, 4);
	const char *meant = NULL;

	LIST_EACH(slot, &parser->slots) {
		size_t distance = text_distance(name, slot->setting->name);

		if (distance < best) {
			best = distance;
			meant = slot->setting->name;
		}
	}
	if (meant)
		return error_set(parser->error, -EINVAL,
				 "unknown setting %s%.60s; did you mean %s%s?", dashes, name,
				 dashes, meant);
	return error_set(parser->error, -EINVAL, "unknown setting %s%.60s; see --help", dashes,
			 name);
}

static int assign(const struct slot *slot, const char *dashes, const char *text,
		  struct error *error)
{
	int err = slot->setting->parse(text, slot->field, error);

	return err ? error_wrap(error, err, "%s%s", dashes, slot->setting->name) : 0;
}

/* The slot of --name, --no-name or -n, or NULL. *value is set if the word itself holds one. */
static struct slot *find_flag(const struct parser *parser, const char *word, const char **value)
{
	if (word[1] != '-') {
		*value = word[2] ? word + 2 : NULL;
		LIST_EACH(slot, &parser->slots)
			if (slot->setting->letter == word[1])
				return slot;
		error_format(parser->error, "unknown option %.60s; see --help", word);
		return NULL;
	}

	const char *equals = strchrnul(word, '=');
	AUTO_FREE char *name = xstrndup(word + 2, (size_t)(equals - word - 2));
	struct slot *slot = find_slot(parser, name);

	*value = *equals ? equals + 1 : NULL;
	if (slot)
		return slot;
	slot = text_starts_with(name, "no-") && !*value ? find_slot(parser, name + 3) : NULL;
	*value = "no";
	if (slot && slot->setting->parse == parse_flag)
		return slot;
	unknown_name(parser, "--", name);
	return NULL;
}

static int read_flags(struct parser *parser, int argc, char **argv)
{
	bool flags_ended = false;

	for (int i = 1; i < argc; i++) {
		if (flags_ended || argv[i][0] != '-' || !argv[i][1]) {
			*LIST_ADD(&parser->line->arguments) = argv[i];
			continue;
		}
		flags_ended = !strcmp(argv[i], "--");
		if (flags_ended)
			continue;

		const char *value;
		struct slot *slot = find_flag(parser, argv[i], &value);
		if (!slot)
			return -EINVAL;
		if (!value && slot->setting->parse == parse_flag)
			value = "yes";
		if (!value && (i + 1 == argc || text_starts_with(argv[i + 1], "--")))
			return error_set(parser->error, -EINVAL, "%s needs a value", argv[i]);
		slot->from_flag = true;
		value = value ? value : argv[++i];
		*LIST_ADD(&parser->line->given) = (struct given_setting){ slot->setting, value };
		int err = assign(slot, "--", value, parser->error);
		if (err)
			return err;
	}
	return 0;
}

/* inih's handler: returns zero on an error. Sections only group lines for the reader. */
static int read_key(void *context, const char *section, const char *name, const char *value)
{
	struct parser *parser = context;
	struct slot *slot = find_slot(parser, name);
	size_t length = strlen(value);
	size_t quoted = length >= 2 && (*value == '"' || *value == '\'') &&
			value[length - 1] == *value;
	struct strtab *texts = &parser->line->texts;

	if (parser->file_err || (slot && slot->from_flag))
		return 1;
	if (!slot) {
		parser->file_err = unknown_name(parser, "", name);
		return 0;
	}
	value = strtab_get(texts, strtab_add_span(texts, value + quoted, length - 2 * quoted));
	slot->from_file = true;
	*LIST_ADD(&parser->line->given) = (struct given_setting){ slot->setting, value };
	parser->file_err = assign(slot, "", value, parser->error);
	return !parser->file_err;
}

static int read_file(struct parser *parser, const char *path)
{
	AUTO_CLEAR(buf) struct buf bytes = {};
	int err = file_read(path, CONFIG_MAX_BYTES, &bytes, parser->error);

	if (err)
		return err;
	/* Debian builds inih with these as variables. */
	ini_allow_multiline = false;
	ini_use_stack = false;
	ini_allow_realloc = true;
	ini_stop_on_first_error = true;
	ini_max_line = CONFIG_MAX_BYTES;
	ini_inline_comment_prefixes = ";#";

	AUTO_FREE char *text = text_decode(bytes.data, bytes.size);
	/* Text that is copied from a web page has no-break spaces. */
	for (char *at = text; (at = strstr(at, "\u00a0"));)
		at[0] = at[1] = ' ';

	int line = ini_parse_string(text, read_key, parser);
	if (!line)
		return 0;
	if (!parser->file_err)
		error_format(parser->error, "expected NAME = VALUE");
	return error_wrap(parser->error, -EINVAL, "%s, line %d", path, line);
}

static const char *value_name(const struct setting *setting)
{
	static const struct {
		setting_parser *parse;
		const char *name;
	} names[] = {
		{ parse_flag, "" },
		{ parse_count, "N" },
		{ parse_bytes, "SIZE" },
		{ parse_number, "N" },
		{ parse_fraction, "SHARE" },
		{ parse_duration, "DURATION" },
		{ parse_seconds, "DURATION" },
		{ parse_timestamp, "TIME" },
	};

	if (setting->value_name)
		return setting->value_name;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].parse == setting->parse)
			return names[i].name;
	return "VALUE";
}

static void print_help(const struct parser *parser, const struct usage *usage)
{
	printf("Usage: %s\n\n%s\nOptions:\n", usage->synopsis, usage->description);
	LIST_EACH(slot, &parser->slots) {
		const struct setting *setting = slot->setting;
		int used = setting->letter ? printf("  -%c, ", setting->letter) : printf("  ");

		used += printf("--%s %s", setting->name, value_name(setting));
		printf("%*s%s", MAX(HELP_COLUMN - used, 1), "", setting->help);
		if (setting->fallback)
			printf(" (default %s)", setting->fallback);
		putchar('\n');
	}
	if (usage->examples)
		printf("\nExamples:\n%s", usage->examples);
}

static int check_required(const struct parser *parser)
{
	LIST_EACH(slot, &parser->slots)
		if (slot->setting->required && !slot->from_flag && !slot->from_file)
			return error_set(parser->error, -EINVAL, "--%s %s is required: %s",
					 slot->setting->name, value_name(slot->setting),
					 slot->setting->help);
	return 0;
}

int settings_parse(const struct usage *usage, const struct setting_group *groups, int argc,
		   char **argv, struct command_line *line, struct error *error)
{
	AUTO_CLEAR(parser) struct parser parser = { .line = line, .error = error };
	struct common common = {};

	for (const struct setting_group *group = groups; group->table; group++)
		settings_defaults(group->table, group->values);
	add_slots(&parser, groups);
	add_slots(&parser, (struct setting_group[]){ { common_table, &common }, {} });

	int err = read_flags(&parser, argc, argv);
	if (!err && common.config && !common.help)
		err = read_file(&parser, common.config);
	LIST_EACH(slot, &parser.slots)
		if (slot->setting->parse == parse_list)
			*LIST_ADD(&line->allocations) = ((struct string_list *)slot->field)->items;
	if (common.help) {
		print_help(&parser, usage);
		return SETTINGS_HELP_SHOWN;
	}
	if (common.verbose || common.quiet)
		log_set_level(common.verbose ? LEVEL_DEBUG : LEVEL_WARNING);
	return err ? err : check_required(&parser);
}

void command_line_clear(struct command_line *line)
{
	LIST_EACH(allocation, &line->allocations)
		free(*allocation);
	free(line->allocations.items);
	free(line->arguments.items);
	free(line->given.items);
	strtab_clear(&line->texts);
	*line = (struct command_line){};
}

bool settings_has(const struct setting *table, const struct setting *setting)
{
	while (table->name && table != setting)
		table++;
	return table->name;
}

void settings_defaults(const struct setting *table, void *values)
{
	for (; table->name; table++) {
		if (!table->fallback)
			continue;
		int err = table->parse(table->fallback, (char *)values + table->offset, NULL);
		assert(!err);
	}
}

int settings_set(const struct setting_group *groups, const char *name, const char *text,
		 struct error *error)
{
	AUTO_CLEAR(parser) struct parser parser = { .error = error };

	add_slots(&parser, groups);
	struct slot *slot = find_slot(&parser, name);
	return slot ? assign(slot, "", text, error) : unknown_name(&parser, "", name);
}
