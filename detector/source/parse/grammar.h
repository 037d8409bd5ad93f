/* A language's description resolved against the numbers of its tree-sitter grammar. */
#pragma once

#include "detector/source/parse/language.h"

#define BIT(role) (1u << (role))
/* Not in the descriptions, since every grammar calls its names ...identifier. */
#define IS_NAME BIT(ROLE_COUNT)

enum field_kind {
	FIELD_OTHER,
	FIELD_BODY, /* what a loop or branch governs */
	FIELD_ONCE, /* what a loop evaluates only once */
};

struct grammar {
	const struct language *language;
	uint32_t *roles; /* a bit for each role, by symbol */
	uint32_t symbol_count;
	uint8_t *fields; /* an enum field_kind by field id */
};

void grammar_init(struct grammar *grammar, const struct language *language);
void grammar_clear(struct grammar *grammar);

/* 0 for a null node or a parse error. */
static inline uint32_t grammar_roles(const struct grammar *grammar, TSNode node)
{
	TSSymbol symbol = ts_node_is_null(node) ? UINT16_MAX : ts_node_symbol(node);

	return symbol < grammar->symbol_count ? grammar->roles[symbol] : 0;
}
