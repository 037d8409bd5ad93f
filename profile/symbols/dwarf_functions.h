/* The functions that DWARF describes, with all that is inlined into them. */
#pragma once

#include <elfutils/libdw.h>

#include "profile/symbols/elf_symbols.h"

struct dwarf_input {
	Dwarf *dwarf;
	const struct elf_file *file;
	const struct elf_symbols *symbols;
	bool skip_go;	  /* its functions are known from Go's own table */
	bool follow_dwos; /* open the split units that the file names */
};

/* Returns whether it found any function. Damaged entries are passed over. */
bool dwarf_functions_cover(const struct dwarf_input *input, struct table_builder *builder);
