/* --help for people, and --help-json for what makes manual pages and completions. */
#include "base/json.h"
#include "base/settings_reader.h"

#define HELP_COLUMN 26
#define HELP_JSON_VERSION 1

static void print_option(const struct setting *setting)
{
	int used = setting->letter ? printf("  -%c, ", setting->letter) : printf("  ");

	used += printf("--%s %s", setting->name, setting_value_name(setting));
	printf("%*s%s", MAX(HELP_COLUMN - used, 1), "", setting->help);
	if (setting->fallback)
		printf(" (default %s)", setting->fallback);
	putchar('\n');
}

static void print_home(const struct settings_home *home)
{
	AUTO_FREE char *variable = setting_variable(home, &(struct setting){ "name" });

	printf("\nAn option can also be a line NAME = VALUE in /etc/stackshift/%s.conf or\n"
	       "%s.conf.d/*.conf, or a variable %s. Flags override variables,\n"
	       "and those the files. SIGHUP reads the files again.\n",
	       home->name, home->name, variable);
}

void reader_print_help(const struct settings_reader *reader)
{
	const struct usage *usage = reader->usage;

	printf("Usage: %s\n\n%s\n", usage->synopsis, usage->description);
	if (usage->commands)
		puts("Commands:");
	for (const struct usage_command *each = usage->commands; each && each->name; each++)
		printf("  %-*s%s\n%s", HELP_COLUMN - 2, each->name, each->summary,
		       each[1].name ? "" : "\n");
	puts("Options:");
	LIST_EACH(slot, &reader->slots)
		print_option(slot->setting);
	if (usage->home)
		print_home(usage->home);
	if (usage->examples)
		printf("\nExamples:\n%s", usage->examples);
}

static json_t *option_to_json(const struct slot *slot, const struct settings_home *home)
{
	const struct setting *setting = slot->setting;
	const char *value = setting_value_name(setting), letter[] = { setting->letter, 0 };
	AUTO_FREE char *variable = home && !slot->is_flag_only ? setting_variable(home, setting) :
								 NULL;

	return json_pack("{ss ss? ss? ss? ss sb sb ss? ss? sb}", "name", setting->name, "letter",
			 *letter ? letter : NULL, "value", *value ? value : NULL, "default",
			 setting->fallback, "help", setting->help, "required", setting->required,
			 "repeatable", setting->parse == parse_list, "environment", variable,
			 "credential", home ? setting->credential : NULL, "needs_restart",
			 home && !slot->is_live);
}

void reader_print_help_json(const struct settings_reader *reader)
{
	const struct usage *usage = reader->usage;
	json_t *commands = json_array(), *options = json_array();

	for (const struct usage_command *each = usage->commands; each && each->name; each++)
		json_array_append_new(commands,
				      json_pack("{ss ss ss?}", "name", each->name, "summary",
						each->summary, "group", each->group));
	LIST_EACH(slot, &reader->slots)
		json_array_append_new(options, option_to_json(slot, usage->home));

	AUTO(json)
	json_t *help = json_pack("{si ss ss ss? so so}", "version", HELP_JSON_VERSION, "synopsis",
				 usage->synopsis, "description", usage->description, "examples",
				 usage->examples, "commands", commands, "options", options);
	json_dumpf(help, stdout, JSON_INDENT(2));
	putchar('\n');
}

void settings_print_commands(const struct usage *usage)
{
	reader_print_help_json(&(struct settings_reader){ usage });
}
