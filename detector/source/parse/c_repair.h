/* Checks the functions that the grammar found in C or C++, and has ctags look for the rest. */
#pragma once

#include "detector/source/parse/syntax.h"

/* parsed_text is what the grammar was given, and scope the namespaces around it. */
void c_repair_functions(struct syntax *syntax, const char *parsed_text, const char *scope,
			bool is_cpp);
