#include "profile/symbols/dwarf_nesting.h"

#include <dwarf.h>

#define NONE UINT32_MAX

/* The bytes of an entry and of all that it holds. */
struct container {
	char *start, *end;
	uint32_t parent;
};

struct indexed_unit {
	uint32_t first, count; /* its containers, in order of start */
};

void dwarf_nesting_clear(struct dwarf_nesting *nesting)
{
	free(nesting->containers.items);
	free(nesting->units.items);
	idmap_clear(&nesting->unit_index);
}

static bool is_type_or_namespace(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* Returns whether die holds something that has a qualified name. */
static bool index_children(struct dwarf_nesting *nesting, Dwarf_Die *die, uint32_t parent,
			   unsigned depth)
{
	bool holds_named = false;
	Dwarf_Die child;

	if (depth > DWARF_MAX_NESTING || dwarf_child(die, &child))
		return false;
	for (int at_end = 0; !at_end;) {
		int tag = dwarf_tag(&child);
		uint32_t number = nesting->containers.count;
		bool can_contain = is_type_or_namespace(tag) || tag == DW_TAG_subprogram;

		holds_named |= can_contain || tag == DW_TAG_enumeration_type;
		if (tag == DW_TAG_lexical_block)
			holds_named |= index_children(nesting, &child, parent, depth + 1);
		if (can_contain) {
			*LIST_ADD(&nesting->containers) = (struct container){ child.addr, NULL,
									      parent };
			if (!index_children(nesting, &child, number, depth + 1))
				nesting->containers.count = number;
		}
		/* After the last child, libdw leaves the address of the list's end or NULL. */
		at_end = dwarf_siblingof(&child, &child);
		if (can_contain && number < nesting->containers.count)
			nesting->containers.items[number].end = at_end < 0 ? NULL : child.addr;
	}
	return holds_named;
}

static struct indexed_unit find_unit(struct dwarf_nesting *nesting, Dwarf_Die *die)
{
	uint32_t number = idmap_add(&nesting->unit_index, (uintptr_t)die->cu, nesting->units.count);

	if (number == nesting->units.count) {
		uint32_t first = nesting->containers.count;
		Dwarf_Die root;

		if (dwarf_diecu(die, &root, NULL, NULL))
			index_children(nesting, &root, NONE, 0);
		*LIST_ADD(&nesting->units) =
			(struct indexed_unit){ first, nesting->containers.count - first };
	}
	return nesting->units.items[number];
}

bool dwarf_nesting_parent(struct dwarf_nesting *nesting, Dwarf_Die *die, Dwarf_Die *parent)
{
	struct indexed_unit unit = find_unit(nesting, die);
	const struct container *containers = nesting->containers.items;
	uint32_t low = unit.first, high = unit.first + unit.count;
	const char *place = die->addr;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (containers[middle].start < place)
			low = middle + 1;
		else
			high = middle;
	}
	for (uint32_t at = low > unit.first ? low - 1 : NONE; at != NONE;
	     at = containers[at].parent) {
		if (!containers[at].end || place < containers[at].end) {
			*parent = (Dwarf_Die){ .addr = containers[at].start, .cu = die->cu };
			return true;
		}
	}
	return false;
}
