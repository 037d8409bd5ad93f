/* Makes C and C++ that leans on macros readable to a grammar that cannot expand them. */
#pragma once

#include "detector/source/parse/syntax.h"

/*
 * Returns a copy of the text, for the caller to free, with every offset and line unchanged. It
 * lacks comments, hidden tokens and the macros that stand where attributes do, and macros that head
 * a block have become loops or branches. Marks which tokens are names.
 */
char *c_text_for_parser(struct syntax *syntax);
