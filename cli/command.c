#include "cli/command.h"

int command_parse(const struct usage *usage, const struct setting_group *groups,
		  size_t min_arguments, size_t max_arguments, int argc, char **argv,
		  struct command_line *line, struct error *error)
{
	int err = settings_parse(usage, groups, argc, argv, line, error);

	if (err)
		return err == SETTINGS_HELP_SHOWN ? COMMAND_HELP_SHOWN : err;
	if (line->arguments.count > max_arguments)
		return error_set(error, -EINVAL, "unexpected argument '%.100s'; usage: %s",
				 line->arguments.items[max_arguments], usage->synopsis);
	if (line->arguments.count < min_arguments)
		return error_set(error, -EINVAL, "an argument is missing; usage: %s",
				 usage->synopsis);
	return 0;
}

void command_write_json(const json_t *value, FILE *stream)
{
	json_dumpf(value, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(12) | JSON_ENCODE_ANY);
	fputc('\n', stream);
}

void command_print_json(const json_t *value)
{
	command_write_json(value, stdout);
}
