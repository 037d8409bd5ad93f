/* The functions that a binary's symbol tables name. */
#pragma once

#include "base/idmap.h"
#include "profile/symbols/elf_file.h"
#include "profile/symbols/table_builder.h"

/* All zeros is empty. The names belong to the files that they were read from. */
struct elf_symbols {
	LIST(struct elf_symbol) list;
	struct idmap by_address;
	enum table_level level;
};

void elf_symbols_clear(struct elf_symbols *symbols);
/* Takes in .symtab and .dynsym. */
void elf_symbols_read(struct elf_symbols *symbols, const struct elf_file *file);
/* Chooses among aliases and covers each function. Nothing can be read after this. */
void elf_symbols_cover(struct elf_symbols *symbols, bool has_go, struct table_builder *builder);
/* After elf_symbols_cover: the raw name of the function that starts at address, or NULL. */
const char *elf_symbols_at(const struct elf_symbols *symbols, uint64_t address);
