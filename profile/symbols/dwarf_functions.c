#include "profile/symbols/dwarf_functions.h"

#include <dwarf.h>

#include "base/text.h"
#include "profile/symbols/dwarf_names.h"

#define NAMELESS (IDMAP_NONE - 1)

struct walk {
	const struct dwarf_input *input;
	struct table_builder *builder;
	struct dwarf_nesting nesting;
	/* From an entry of the present unit to 2 * function + is_closure, or NAMELESS. */
	struct idmap functions;
	struct name name, symbol_name;
	struct buf path;
	bool found_any;
};

static void walk_clear(struct walk *walk)
{
	dwarf_nesting_clear(&walk->nesting);
	idmap_clear(&walk->functions);
	name_clear(&walk->name);
	name_clear(&walk->symbol_name);
	buf_clear(&walk->path);
}

/* With line tables alone, clang names ns::A::run just "run". Its symbol knows the rest. */
static bool symbol_says_more(struct walk *walk)
{
	const char *full = buf_text(&walk->symbol_name.text), *bare = buf_text(&walk->name.text);

	return !strstr(bare, "::") && strstr(full, "::") &&
	       (walk->symbol_name.is_closure ? text_starts_with(bare, "operator()") :
					       text_ends_with(full, bare));
}

/* Methods are defined once. A template's specialisations may lie apart, but are one function. */
static bool is_unique_in_cxx(Dwarf_Die *declaration, struct name *name)
{
	const char *text = buf_text(&name->text);

	if (name->parameters.size)
		return strstr(text, "::") && dwarf_hasattr(declaration, DW_AT_external);
	return strcmp(text, dwarf_diename(declaration) ?: "") != 0;
}

static uint32_t describe(struct walk *walk, Dwarf_Die *die, bool has_symbol)
{
	Dwarf_Die declaration = dwarf_declaration(die);
	enum language language = dwarf_language(&declaration, die);
	bool is_unique = language == LANGUAGE_RUST || language == LANGUAGE_GO;
	struct name *name = &walk->name;

	if (!dwarf_read_name(&walk->nesting, die, language, name))
		return NAMELESS;
	if (has_symbol && language == LANGUAGE_CXX && symbol_says_more(walk))
		name = &walk->symbol_name;
	is_unique |= language == LANGUAGE_CXX && is_unique_in_cxx(&declaration, name);
	dwarf_read_file(die, &walk->path);
	return 2 * table_builder_function(walk->builder, name, buf_text(&walk->path),
					  dwarf_read_line(die, DW_AT_decl_line),
					  is_unique ? FILE_DESCRIBES : FILE_DEFINES) +
	       name->is_closure;
}

/* All the copies of a function in one unit have the same origin, which is described once. */
static uint32_t find_function(struct walk *walk, Dwarf_Die *die, bool has_symbol)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin))
		return describe(walk, die, has_symbol);

	uint32_t known = idmap_get(&walk->functions, (uintptr_t)origin.addr);
	if (known != IDMAP_NONE)
		return known;
	return idmap_add(&walk->functions, (uintptr_t)origin.addr, describe(walk, die, has_symbol));
}

/* Steps to the entry's next range that is really code. Start with *position at 0. */
static bool next_range(const struct walk *walk, Dwarf_Die *die, ptrdiff_t *position,
		       Dwarf_Addr range[3])
{
	while ((*position = dwarf_ranges(die, *position, &range[2], &range[0], &range[1])) > 0)
		if (elf_file_is_code(walk->input->file, range[0], range[1]))
			return true;
	return false;
}

static uint32_t open_function(struct walk *walk, Dwarf_Die *die, uint64_t entry)
{
	const char *symbol = elf_symbols_at(walk->input->symbols, entry);

	if (symbol)
		name_parse(&walk->symbol_name, symbol, false);

	uint32_t function = find_function(walk, die, symbol);
	if (function == NAMELESS)
		return 0;
	walk->found_any = true;
	/* DWARF describes parse.part.0 as if it were parse. */
	return table_builder_scope(walk->builder, function / 2, 0,
				   function & 1 || (symbol && walk->symbol_name.is_part));
}

static uint32_t open_inlined(struct walk *walk, Dwarf_Die *die, uint32_t parent)
{
	uint32_t function = find_function(walk, die, false);

	if (function == NAMELESS)
		return parent;
	/* A part that gcc split off and inlined again is called from the function's first line. */
	if (function / 2 == table_builder_function_of(walk->builder, parent) &&
	    dwarf_read_line(die, DW_AT_call_line) == dwarf_read_line(die, DW_AT_decl_line))
		return parent;
	return table_builder_scope(walk->builder, function / 2, parent, function & 1);
}

/* Returns the scope of what die holds: 0 if it has no code. parent is 0 unless die is inlined. */
static uint32_t cover(struct walk *walk, Dwarf_Die *die, uint32_t parent)
{
	ptrdiff_t position = 0;
	Dwarf_Addr range[3];

	if (!next_range(walk, die, &position, range))
		return 0;

	uint32_t scope = parent ? open_inlined(walk, die, parent) :
				  open_function(walk, die, range[0]);
	if (scope == parent)
		return scope;
	do
		table_builder_cover(walk->builder, LAYER_DWARF, scope, range[0], range[1]);
	while (next_range(walk, die, &position, range));
	return scope;
}

static void walk_children(struct walk *walk, Dwarf_Die *die, uint32_t scope, unsigned depth)
{
	Dwarf_Die child;

	if (depth > DWARF_MAX_NESTING)
		return;
	for (int at_end = dwarf_child(die, &child); !at_end;
	     at_end = dwarf_siblingof(&child, &child)) {
		switch (dwarf_tag(&child)) {
		case DW_TAG_subprogram:
			/* One without code may still hold a lambda that has some. */
			if (!dwarf_hasattr(&child, DW_AT_declaration))
				walk_children(walk, &child, cover(walk, &child, 0), depth + 1);
			break;
		case DW_TAG_inlined_subroutine:
			if (scope)
				walk_children(walk, &child, cover(walk, &child, scope), depth + 1);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			walk_children(walk, &child, scope, depth + 1);
			break;
		default:
			break;
		}
	}
}

bool dwarf_functions_cover(const struct dwarf_input *input, struct table_builder *builder)
{
	AUTO_CLEAR(walk) struct walk walk = { input, builder };
	Dwarf_Die root, split;
	Dwarf_CU *unit = NULL;
	uint8_t type;

	while (!dwarf_get_units(input->dwarf, unit, &unit, NULL, &type, &root,
				input->follow_dwos ? &split : NULL)) {
		if (type == DW_UT_skeleton && input->follow_dwos && split.addr)
			walk_children(&walk, &split, 0, 0);
		else if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
			 !(input->skip_go && dwarf_srclang(&root) == DW_LANG_Go))
			walk_children(&walk, &root, 0, 0);
		idmap_clear(&walk.functions);
	}
	return walk.found_any;
}
