#include "base/settings_reader.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

void reader_add_slots(struct settings_reader *reader, const struct setting_group *group,
		      size_t section)
{
	for (const struct setting *setting = group->table; setting->name; setting++)
		if (!reader_find(reader, section, setting->name))
			*LIST_ADD(&reader->slots) =
				(struct slot){ setting, (char *)group->values + setting->offset,
					       section, group->is_live, group->is_flag_only };
}

struct slot *reader_find(const struct settings_reader *reader, size_t section, const char *name)
{
	LIST_EACH(slot, &reader->slots)
		if (slot->section == section && !strcmp(slot->setting->name, name))
			return slot;
	return NULL;
}

/* "token" for token-file, but not "a" for allow-host. */
static bool is_first_word(const char *word, const char *name)
{
	return text_starts_with(name, word) && name[strlen(word)] == '-';
}

const char *reader_guess(const struct settings_reader *reader, size_t section, const char *name)
{
	AUTO_FREE char *plain = xstrdup(name + strspn(name, "-"));
	size_t best = MIN(strlen(plain) / 3 + 2, 4);
	const char *meant = NULL, *longer = NULL;

	for (char *c = plain; *c; c++)
		*c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
	LIST_EACH(slot, &reader->slots) {
		const char *known = slot->setting->name;
		size_t distance = text_distance(plain, known);

		if (slot->section != section)
			continue;
		if (!longer && (is_first_word(plain, known) || is_first_word(known, plain)))
			longer = known;
		if (distance < best) {
			best = distance;
			meant = known;
		}
	}
	return longer && best > 1 ? longer : meant;
}

int reader_refuse_name(const struct settings_reader *reader, size_t section, const char *dashes,
		       const char *name)
{
	const char *meant = reader_guess(reader, section, name);

	if (section && reader_find(reader, 0, name))
		return error_set(reader->error, -EINVAL,
				 "%s does not belong in a [%s] section; put it above the first",
				 name, reader->line->sections.items[section - 1].kind->name);
	if (meant)
		return error_set(reader->error, -EINVAL,
				 "unknown setting %s%.60s; did you mean %s%s?", dashes, name,
				 dashes, meant);
	return error_set(reader->error, -EINVAL, "unknown setting %s%.60s; see --help", dashes,
			 name);
}

struct given_list *reader_given(const struct settings_reader *reader, const struct slot *slot)
{
	struct command_line *line = reader->line;

	return slot->section ? &line->sections.items[slot->section - 1].given : &line->given;
}

void reader_give(struct settings_reader *reader, struct slot *slot, enum layer layer,
		 const char *text, const char *origin)
{
	struct given_list *given = reader_given(reader, slot);
	struct strtab *texts = &reader->line->texts;

	if (slot->layer > layer)
		return;
	slot->layer = layer;
	*LIST_ADD(given) = (struct given_setting){ slot->setting, strtab_keep(texts, text),
						   origin ? strtab_keep(texts, origin) : NULL,
						   slot->is_live };
}

void reader_reset(struct settings_reader *reader, struct slot *slot, enum layer layer)
{
	struct given_list *given = reader_given(reader, slot);
	size_t kept = 0;

	if (slot->layer != layer)
		return;
	LIST_EACH(value, given)
		if (value->setting != slot->setting)
			given->items[kept++] = *value;
	given->count = kept;
	slot->layer = LAYER_DEFAULT;
}

const char *setting_value_name(const struct setting *setting)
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

bool setting_is_path(const struct setting *setting)
{
	const char *name = setting_value_name(setting);

	return !strcmp(name, "FILE") || !strcmp(name, "DIR") || !strcmp(name, "PATH");
}
