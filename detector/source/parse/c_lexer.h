/*
 * The tokens of C and C++, read without a preprocessor. Every branch of a conditional is kept,
 * except `#if 0`, which is a comment.
 */
#pragma once

#include "detector/source/parse/syntax.h"

/*
 * Directives are hidden. So is an #else or #elif branch that is not whole by itself, such as a
 * second head for the same function: the visible tokens then nest as they do in one configuration.
 */
void c_lex(const char *text, uint32_t size, struct token_list *out);

bool c_is_keyword(const char *text, struct span word);
/* Capitals, digits and underscores, and longer than a template parameter. */
bool c_looks_like_macro(const char *text, struct span word);

/* The character of a visible one-character token; otherwise 0, also past the end. */
static inline char c_punctuation(const char *text, const struct token_list *tokens, size_t at)
{
	if (at >= tokens->count || tokens->items[at].is_hidden ||
	    span_size(tokens->items[at].span) != 1)
		return 0;
	return text[tokens->items[at].span.start];
}

/* The next visible token after `at`; tokens->count if there is none. */
static inline size_t c_next(const struct token_list *tokens, size_t at)
{
	while (++at < tokens->count && tokens->items[at].is_hidden)
		;
	return MIN(at, tokens->count);
}

/* The token that closes the parenthesis or brace at `at`; tokens->count if there is none. */
size_t c_closing(const char *text, const struct token_list *tokens, size_t at);
