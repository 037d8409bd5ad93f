/* One pass over a tree-sitter tree, guided by a language's description. */
#pragma once

#include "detector/source/parse/grammar.h"

/*
 * Adds functions, statements and calls to syntax, and its tokens unless the language has a lexer of
 * its own. Names are read from text, which is as long as syntax->text.
 */
void walk_tree(const struct grammar *grammar, TSNode root, const char *text, const char *scope,
	       struct syntax *syntax);
