/* The stubs through which a program calls into libraries. They have no symbols of their own. */
#pragma once

#include "profile/symbols/elf_symbols.h"

/* Covers each stub as "memcpy@plt", and what else those sections hold as "[plt]". */
void plt_cover(const struct elf_file *file, const struct elf_symbols *symbols,
	       struct table_builder *builder);
