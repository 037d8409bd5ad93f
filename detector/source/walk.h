/* One pass over a tree-sitter tree, guided by a language's description. */
#pragma once

#include "detector/source/language.h"

/* A description resolved against its grammar's numbers. */
struct grammar {
	const struct language *language;
	uint32_t *roles; /* a bit for each role, by symbol */
	uint32_t symbol_count;
	uint8_t *fields; /* an enum field_kind by field id */
};

void grammar_init(struct grammar *grammar, const struct language *language);
void grammar_clear(struct grammar *grammar);

/*
 * Adds functions, statements and calls to syntax, and its tokens unless the language has a lexer of
 * its own. Names are read from text, which is as long as syntax->text.
 */
void walk_tree(const struct grammar *grammar, TSNode root, const char *text, const char *scope,
	       struct syntax *syntax);
