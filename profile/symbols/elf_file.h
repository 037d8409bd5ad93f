/* An ELF file open for reading. It is mapped, so only the symbol worker may use this. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "profile/symbols/address_table.h"

/* All zeros is closed. */
struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	size_t names_index;
	uint64_t code_start, code_end; /* around all executable sections */
	bool has_code;		       /* a separate debug file has only their headers */
};

/* The descriptor, or the memory, must outlive the file. -ENOEXEC unless it is ELF. */
int elf_file_open(struct elf_file *file, int fd, struct error *error);
int elf_file_open_memory(struct elf_file *file, void *data, size_t size, struct error *error);
void elf_file_clear(struct elf_file *file);

/* NULL unless a section of that name has contents. header may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* Empty if the section is missing or lies outside the file. */
struct cursor elf_file_bytes(const struct elf_file *file, const char *name);
/* From a link-time address to the end of its segment; empty if no bytes are there. */
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address);
bool elf_file_has_dwarf(const struct elf_file *file);
/* Sets the table's segments and has_binary. */
void elf_file_layout(const struct elf_file *file, struct address_table *table);

/* Linkers leave the debug information of discarded functions behind, at 0 or -1. */
static inline bool elf_file_is_code(const struct elf_file *file, uint64_t start, uint64_t end)
{
	return start >= file->code_start && start < end && end <= file->code_end;
}
