#include "api/parameters.h"

#include <ctype.h>
#include <string.h>

void parameters_clear(struct parameters *parameters)
{
	LIST_EACH(list, &parameters->lists)
		free(*list);
	free(parameters->lists.items);
	free(parameters->items);
	strtab_clear(&parameters->texts);
	*parameters = (struct parameters){};
}

void parameters_add(struct parameters *parameters, const char *name, const char *value)
{
	if (value)
		*LIST_ADD(parameters) =
			(struct parameter){ strtab_keep(&parameters->texts, name),
					    strtab_keep(&parameters->texts, value) };
}

static const char *find_before(const struct parameters *parameters, size_t end, const char *name)
{
	while (end--)
		if (!strcmp(parameters->items[end].name, name))
			return parameters->items[end].value;
	return NULL;
}

const char *parameters_get(const struct parameters *parameters, const char *name)
{
	return find_before(parameters, parameters->count, name);
}

void parameters_add_given(struct parameters *parameters, const struct command_line *line,
			  const struct setting *table)
{
	size_t earlier = parameters->count;

	LIST_EACH(given, &line->given)
		if (settings_has(table, given->setting) &&
		    !find_before(parameters, earlier, given->setting->name))
			parameters_add(parameters, given->setting->name, given->text);
}

int parameters_parse(struct parameters *parameters, const struct setting_group *groups,
		     struct error *error)
{
	int err = 0;

	for (const struct setting_group *group = groups; group->table; group++)
		settings_defaults(group->table, group->values);
	LIST_EACH(parameter, parameters)
		if (!err)
			err = settings_set(groups, parameter->name, parameter->value, error);

	for (const struct setting_group *group = groups; group->table; group++) {
		for (const struct setting *setting = group->table; setting->name; setting++) {
			void *field = (char *)group->values + setting->offset;

			if (setting->parse == parse_list)
				*LIST_ADD(&parameters->lists) =
					((struct string_list *)field)->items;
			if (!err && setting->required && !parameters_get(parameters, setting->name))
				err = error_set(error, -EINVAL, "the parameter %s is required: %s",
						setting->name, setting->help);
		}
	}
	return err;
}

static void add_escaped(struct buf *out, const char *text)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		buf_printf(out, isalnum(*c) || strchr("-._~:", *c) ? "%c" : "%%%02X", *c);
}

void parameters_format(const struct parameters *parameters, struct buf *out)
{
	LIST_EACH(parameter, parameters) {
		buf_add_u8(out, parameter == parameters->items ? '?' : '&');
		add_escaped(out, parameter->name);
		buf_add_u8(out, '=');
		add_escaped(out, parameter->value);
	}
}
