/* The name and the place in the source of a function that DWARF describes. */
#pragma once

#include "profile/names.h"
#include "profile/symbols/dwarf_nesting.h"

enum language { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_RUST, LANGUAGE_GO };

/* Follows an inlined or compiled copy back to the entry that first declares the function. */
Dwarf_Die dwarf_declaration(Dwarf_Die *die);
/* The language of the unit that declares a function, or else of the unit that holds its code. */
enum language dwarf_language(Dwarf_Die *declaration, Dwarf_Die *code);
/* False if the function has no name. */
bool dwarf_read_name(struct dwarf_nesting *nesting, Dwarf_Die *die, enum language language,
		     struct name *name);
/* Replaces the contents of path with the file that defines the function, or with nothing. */
void dwarf_read_file(Dwarf_Die *die, struct buf *path);
/* 0 if the attribute is absent. */
uint32_t dwarf_read_line(Dwarf_Die *die, unsigned attribute);
