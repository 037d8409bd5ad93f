/* What a DWARF entry lies in. The format only points downwards, and libdw searches a whole unit. */
#pragma once

#include <elfutils/libdw.h>

#include "base/idmap.h"
#include "base/mem.h"

/* Sources nest a few dozen deep, and inlining a few hundred. */
#define DWARF_MAX_NESTING 1024

/* All zeros is ready. A unit is indexed when it is first asked about. */
struct dwarf_nesting {
	LIST(struct container) containers;
	LIST(struct indexed_unit) units;
	struct idmap unit_index;
};

void dwarf_nesting_clear(struct dwarf_nesting *nesting);
/* The namespace, type or function around die. False at the top of its unit. */
bool dwarf_nesting_parent(struct dwarf_nesting *nesting, Dwarf_Die *die, Dwarf_Die *parent);
