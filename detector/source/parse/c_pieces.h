/*
 * Cuts C and C++ into pieces that are parsed one by one: each ends with a function, class or table
 * at namespace level. A parse error then stays in its piece, and a piece that two versions of a
 * file share need not be parsed at all.
 */
#pragma once

#include "detector/source/parse/syntax.h"

struct piece {
	struct span span;
	uint32_t scope; /* in scopes: the namespaces around it, as a::b */
};

struct piece_list {
	LIST(struct piece) pieces;
	struct strtab scopes;
	bool looks_like_cpp;
};

void c_cut_into_pieces(const char *text, uint32_t size, struct piece_list *out);
void piece_list_clear(struct piece_list *list);
