#include "detector/source/parse/grammar.h"

static bool is_listed(const char *word, const char *words)
{
	return word && span_is_one_of(word, (struct span){ 0, strlen(word) }, words);
}

void grammar_init(struct grammar *grammar, const struct language *language)
{
	const TSLanguage *tables = language->grammar();
	uint32_t field_count = ts_language_field_count(tables);

	grammar->language = language;
	grammar->symbol_count = ts_language_symbol_count(tables);
	grammar->roles = xcalloc(grammar->symbol_count, sizeof(*grammar->roles));
	for (uint32_t symbol = 0; symbol < grammar->symbol_count; symbol++) {
		const char *type = ts_language_symbol_name(tables, symbol);

		if (ts_language_symbol_type(tables, symbol) != TSSymbolTypeRegular)
			continue;
		for (int role = 0; role < ROLE_COUNT; role++)
			grammar->roles[symbol] |= is_listed(type, language->roles[role]) << role;
		if (strstr(type, "identifier"))
			grammar->roles[symbol] |= IS_NAME;
	}
	grammar->fields = xcalloc(field_count + 1, 1);
	for (uint32_t field = 1; field <= field_count; field++) {
		const char *name = ts_language_field_name_for_id(tables, field);

		if (is_listed(name, "body consequence alternative"))
			grammar->fields[field] = FIELD_BODY;
		if (is_listed(name, "initializer init right value"))
			grammar->fields[field] = FIELD_ONCE;
	}
}

void grammar_clear(struct grammar *grammar)
{
	free(grammar->roles);
	free(grammar->fields);
}
