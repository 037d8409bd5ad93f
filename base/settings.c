#include "base/settings.h"

#include <assert.h>
#include <libgen.h>
#include <string.h>

#include "base/settings_reader.h"
#include "base/text.h"
#include "schema/version.h"

#define SYSTEM_FOLDER "/etc/stackshift"

struct common {
	const char *config;
	bool verbose, quiet, no_config, check_config, version, help, help_json;
};

#define FIELD(name) offsetof(struct common, name)
static const struct setting log_table[] = {
	{ "verbose", parse_flag, FIELD(verbose), NULL, "log more" },
	{ "quiet", parse_flag, FIELD(quiet), NULL, "log only warnings and errors" },
	{},
};
static const struct setting daemon_table[] = {
	{ "check-config", parse_flag, FIELD(check_config), NULL,
	  "check the settings and show where each comes from" },
	{ "no-config", parse_flag, FIELD(no_config), NULL,
	  "ignore " SYSTEM_FOLDER ", variables and credentials" },
	{},
};
static const struct setting flag_table[] = {
	{ "config", parse_text, FIELD(config), NULL,
	  "read lines of NAME = VALUE from FILE and FILE.d/*.conf", "FILE" },
	{ "version", parse_flag, FIELD(version), NULL, "show the version" },
	{ "help", parse_flag, FIELD(help), NULL, "show this help", .letter = 'h' },
	{ "help-json", parse_flag, FIELD(help_json), NULL, "show this help as JSON" },
	{},
};

static void settings_reader_clear(struct settings_reader *reader)
{
	free(reader->slots.items);
}

static void add_common_slots(struct settings_reader *reader, struct common *common)
{
	reader_add_slots(reader, &(struct setting_group){ log_table, common, true }, 0);
	if (reader->usage->home)
		reader_add_slots(reader,
				 &(struct setting_group){ daemon_table, common, true, true }, 0);
	reader_add_slots(reader, &(struct setting_group){ flag_table, common, true, true }, 0);
}

/* The slot of --name, --no-name or -n, or NULL. *value is set if the word itself holds one. */
static struct slot *find_flag(const struct settings_reader *reader, const char *word,
			      const char **value)
{
	if (word[1] != '-') {
		*value = word[2] ? word + 2 : NULL;
		LIST_EACH(slot, &reader->slots)
			if (slot->setting->letter == word[1])
				return slot;
		error_format(reader->error, "unknown option %.60s; see --help", word);
		return NULL;
	}

	const char *equals = strchrnul(word, '=');
	AUTO_FREE char *name = xstrndup(word + 2, (size_t)(equals - word - 2));
	struct slot *slot = reader_find(reader, 0, name);

	*value = *equals ? equals + 1 : NULL;
	if (slot)
		return slot;
	slot = text_starts_with(name, "no-") && !*value ? reader_find(reader, 0, name + 3) : NULL;
	*value = "no";
	if (slot && slot->setting->parse == parse_flag)
		return slot;
	reader_refuse_name(reader, 0, "--", name);
	return NULL;
}

static int read_flags(struct settings_reader *reader, int argc, char **argv)
{
	bool flags_ended = false;

	for (int i = 1; i < argc; i++) {
		if (flags_ended || argv[i][0] != '-' || !argv[i][1]) {
			*LIST_ADD(&reader->line->arguments) = argv[i];
			continue;
		}
		flags_ended = !strcmp(argv[i], "--");
		if (flags_ended)
			continue;

		const char *value;
		struct slot *slot = find_flag(reader, argv[i], &value);
		if (!slot)
			return -EINVAL;
		if (!value && slot->setting->parse == parse_flag)
			value = "yes";
		if (!value && (i + 1 == argc || text_starts_with(argv[i + 1], "--")))
			return error_set(reader->error, -EINVAL, "%s needs a value", argv[i]);
		reader_give(reader, slot, LAYER_FLAGS, value ?: argv[++i], NULL);
	}
	return 0;
}

static int assign(struct settings_reader *reader, const struct slot *slot,
		  struct given_setting *given)
{
	const struct setting *setting = slot->setting;
	int err = setting_is_path(setting) ? reader_resolve_credential(reader, &given->text) : 0;

	if (setting->if_empty && !*given->text)
		err = error_set(reader->error, -EINVAL, "the value is empty; %s",
				setting->if_empty);
	if (!err)
		err = setting->parse(given->text, slot->field, reader->error);
	if (err && given->origin)
		return error_wrap(reader->error, err, "%s: %s", given->origin, setting->name);
	return err ? error_wrap(reader->error, err, "--%s", setting->name) : 0;
}

static int fill(struct settings_reader *reader, struct slot *slot)
{
	int err = 0;

	if (slot->is_filled)
		return 0;
	slot->is_filled = true;
	LIST_EACH(given, reader_given(reader, slot))
		if (!err && given->setting == slot->setting)
			err = assign(reader, slot, given);
	if (slot->setting->parse == parse_list)
		*LIST_ADD(&reader->line->allocations) = ((struct string_list *)slot->field)->items;
	return err;
}

/* Those of a layer and of the stronger ones. */
static int fill_layer(struct settings_reader *reader, enum layer layer)
{
	int err = 0;

	LIST_EACH(slot, &reader->slots)
		if (!err && slot->layer >= layer)
			err = fill(reader, slot);
	return err;
}

/* The flags that say what else is done and read. */
static int fill_flag_only(struct settings_reader *reader)
{
	int err = 0;

	LIST_EACH(slot, &reader->slots)
		if (!err && slot->is_flag_only)
			err = fill(reader, slot);
	return err;
}

static const char *find_folder(struct settings_reader *reader, const struct common *common)
{
	const char *folder = getenv("STACKSHIFT_CONFIG_DIR");
	AUTO_FREE char *config = xstrdup(common->config ?: "");

	if (!reader->usage->home || common->no_config)
		return NULL;
	if (common->config)
		return strtab_keep(&reader->line->texts, dirname(config));
	return folder && *folder ? folder : SYSTEM_FOLDER;
}

static int read_home(struct settings_reader *reader, const char *config)
{
	AUTO_FREE char *usual = xasprintf("%s/%s.conf", reader->folder, reader->usage->home->name);

	reader_read_environment(reader);
	int err = reader_read_files(reader, config ?: usual, !config);
	reader_read_systemd(reader);
	if (err == -EACCES && !config)
		return error_wrap(reader->error, err, "run it as root, or with --no-config");
	return err;
}

static int read_others(struct settings_reader *reader, const char *config)
{
	int err = 0;

	if (reader->folder)
		err = read_home(reader, config);
	else if (config)
		err = reader_read_files(reader, config, false);
	return err || fill_layer(reader, LAYER_DEFAULT) ? -EBADMSG : 0;
}

static int check_required(const struct settings_reader *reader)
{
	LIST_EACH(slot, &reader->slots) {
		const struct setting *setting = slot->setting;

		if (!setting->required || slot->layer != LAYER_DEFAULT)
			continue;
		if (slot->section)
			return error_set(reader->error, -EBADMSG, "%s: this section needs %s: %s",
					 reader->line->sections.items[slot->section - 1].origin,
					 setting->name, setting->help);
		return error_set(reader->error, -EINVAL, "--%s %s is required: %s", setting->name,
				 setting_value_name(setting), setting->help);
	}
	return 0;
}

static enum log_level choose_level(const struct settings_reader *reader,
				   const struct common *common)
{
	bool quiet_wins = reader_find(reader, 0, "quiet")->layer >
			  reader_find(reader, 0, "verbose")->layer;

	if (common->quiet && (quiet_wins || !common->verbose))
		return LEVEL_WARNING;
	return common->verbose ? LEVEL_DEBUG : LEVEL_INFO;
}

static bool answer_common(const struct settings_reader *reader, const struct common *common)
{
	const char *synopsis = reader->usage->synopsis;

	if (common->help)
		reader_print_help(reader);
	else if (common->help_json)
		reader_print_help_json(reader);
	else if (common->version)
		printf("%.*s " STACKSHIFT_VERSION "\n", (int)strcspn(synopsis, " "), synopsis);
	return common->help || common->help_json || common->version;
}

int settings_parse(const struct usage *usage, const struct setting_group *groups, int argc,
		   char **argv, struct command_line *line, struct error *error)
{
	AUTO_CLEAR(settings_reader)
	struct settings_reader reader = { usage, .line = line, .error = error };
	struct common common = {};

	for (; groups->table; groups++) {
		settings_defaults(groups->table, groups->values);
		reader_add_slots(&reader, groups, 0);
	}
	add_common_slots(&reader, &common);

	int err = read_flags(&reader, argc, argv);
	err = fill_flag_only(&reader) ?: err;
	if (answer_common(&reader, &common))
		return SETTINGS_HELP_SHOWN;
	line->only_checks = common.check_config;
	reader.folder = find_folder(&reader, &common);
	if (!err)
		err = fill_layer(&reader, LAYER_FLAGS);
	if (!err)
		err = read_others(&reader, common.config);
	line->log_level = choose_level(&reader, &common);
	if (!usage->home)
		log_set_level(line->log_level);
	return err ? err : check_required(&reader);
}

void command_line_clear(struct command_line *line)
{
	LIST_EACH(allocation, &line->allocations)
		free(*allocation);
	LIST_EACH(section, &line->sections) {
		free(section->values);
		free(section->given.items);
	}
	free(line->allocations.items);
	free(line->sections.items);
	free(line->files.items);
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
	AUTO_CLEAR(settings_reader) struct settings_reader reader = { .error = error };

	for (; groups->table; groups++)
		reader_add_slots(&reader, groups, 0);

	const struct slot *slot = reader_find(&reader, 0, name);
	if (!slot)
		return reader_refuse_name(&reader, 0, "", name);

	int err = slot->setting->parse(text, slot->field, error);
	return err ? error_wrap(error, err, "%s", name) : 0;
}
