/* The little of an ELF file's headers that the agent needs. The file is untrusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/mem.h"

struct elf_range {
	uint64_t address, offset, size; /* size is 0 if the file has no such part */
};

struct elf_layout {
	LIST(struct elf_range) segments; /* the loaded ones */
	struct elf_range text, eh_frame_hdr, eh_frame, debug_link, go_table, go_build_info,
		package_note;
	struct elf_range exports, export_names, export_hashes;
	bool is_go;
};

/* -ENOEXEC unless this is an ELF file for this processor. Damaged parts are left out. */
int elf_layout_read(int fd, struct elf_layout *out);
void elf_layout_clear(struct elf_layout *layout);

/* Between file offsets and the addresses that the file's own tables use. */
bool elf_layout_address(const struct elf_layout *layout, uint64_t offset, uint64_t *address);
bool elf_layout_offset(const struct elf_layout *layout, uint64_t address, uint64_t *offset);
