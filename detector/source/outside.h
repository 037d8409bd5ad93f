/* What changed in one file outside its functions. */
#pragma once

#include "detector/source/changes.h"
#include "detector/source/file_cache.h"

struct piece_references {
	const struct file_piece **items; /* each with its outline */
	size_t count, capacity;
};

/* Adds an outside_change to set, unless both sides declare the same, in whatever order. */
void outside_describe(const struct piece_references *before, const struct piece_references *after,
		      const char *path, struct change_set *set);
