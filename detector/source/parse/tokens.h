/*
 * Turns the leaves of a tree into tokens, and marks those that formatters add and remove. Brackets
 * that only group are among them: what they mean is kept as the places where operators end.
 */
#pragma once

#include "detector/source/parse/grammar.h"

/* The node that a leaf is in. */
struct holder {
	uint32_t roles;
	uint32_t commas; /* so far */
	bool only_groups;
};

struct token_reader {
	const struct language *language;
	struct syntax *syntax;
	uint32_t read_to; /* the end of the last token or comment */
};

void tokens_add_leaf(struct token_reader *reader, TSNode leaf, uint32_t roles,
		     struct holder *holder);
/* Text that no leaf covers: the inside of some literals, prose, and what the parser gave up on. */
void tokens_add_words(struct token_reader *reader, uint32_t end);
/* Text that is part of a function and does nothing: a docstring. */
void tokens_add_layout(struct token_reader *reader, struct span span);
/* The last token that is no layout, if it starts at or after offset; otherwise NULL. */
struct token *tokens_last_since(const struct token_reader *reader, uint32_t offset);
