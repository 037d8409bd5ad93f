/* Reads a text of any of the languages into a struct syntax. */
#pragma once

#include "detector/source/parse/language.h"

/* Holds tree-sitter's state and a table of roles for each language used. One thread at a time. */
struct parser;

struct parser *parser_new(void);
void parser_free(struct parser *parser);

/*
 * Fills syntax, whose text and size are set; a NUL must follow somewhere at or after their end.
 * scope is put before every name. package, if the file states one, is appended to. Returns
 * -ETIMEDOUT if the text defeats the grammar.
 */
int parser_read(struct parser *parser, const struct language *language, const char *scope,
		struct syntax *syntax, struct buf *package);
/* The same for a piece of code whose statements and calls are wanted; it may miss functions. */
int parser_read_statements(struct parser *parser, const struct language *language,
			   struct syntax *syntax);
