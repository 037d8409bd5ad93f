#include "agent/process/elf_layout.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent/arch/arch.h"

/* Linked programs have about 12 segments and 40 sections. */
#define MAX_SEGMENTS 128
#define MAX_SECTIONS 4096
#define MAX_NAME_TABLE_BYTES 65536

/* Zeros stand for what the file does not hold, and there is one after the end. */
static void *read_table(int fd, uint64_t offset, size_t size)
{
	void *table = xcalloc(size + 1, 1);

	if (pread(fd, table, size, (off_t)offset) < 0)
		memset(table, 0, size);
	return table;
}

static void read_segments(int fd, const Elf64_Ehdr *file, struct elf_layout *layout)
{
	size_t count = MIN(file->e_phnum, MAX_SEGMENTS);
	AUTO_FREE Elf64_Phdr *segments = read_table(fd, file->e_phoff, count * sizeof(*segments));

	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		struct elf_range range = { segment->p_vaddr, segment->p_offset, segment->p_filesz };

		if (segment->p_type == PT_LOAD)
			*LIST_ADD(&layout->segments) = range;
		else if (segment->p_type == PT_GNU_EH_FRAME)
			layout->eh_frame_hdr = range;
	}
}

static void note_section(struct elf_layout *layout, const char *name, struct elf_range range)
{
	if (!strcmp(name, ".eh_frame"))
		layout->eh_frame = range;
	else if (!strcmp(name, ".text"))
		layout->text = range;
	else if (strstr(name, ".gopclntab"))
		layout->go_table = range;
	else if (!strcmp(name, ".gnu_debuglink"))
		layout->debug_link = range;
	else if (!strcmp(name, ".note.package"))
		layout->package_note = range;
	else if (!strcmp(name, ".go.buildinfo"))
		layout->go_build_info = range;
	else if (!strcmp(name, ".dynsym"))
		layout->exports = range;
	else if (!strcmp(name, ".dynstr"))
		layout->export_names = range;
	else if (!strcmp(name, ".gnu.hash"))
		layout->export_hashes = range;
	if (layout->go_table.size || strstr(name, ".go.build"))
		layout->is_go = true;
}

static void read_sections(int fd, const Elf64_Ehdr *file, struct elf_layout *layout)
{
	size_t count = MIN(file->e_shnum, MAX_SECTIONS);

	if (file->e_shstrndx >= count)
		return;

	AUTO_FREE Elf64_Shdr *sections = read_table(fd, file->e_shoff, count * sizeof(*sections));
	size_t names_size = MIN(sections[file->e_shstrndx].sh_size, MAX_NAME_TABLE_BYTES);
	AUTO_FREE char *names = read_table(fd, sections[file->e_shstrndx].sh_offset, names_size);
	for (const Elf64_Shdr *section = sections; section < sections + count; section++)
		if (section->sh_name < names_size && section->sh_type != SHT_NOBITS)
			note_section(layout, names + section->sh_name,
				     (struct elf_range){ section->sh_addr, section->sh_offset,
							 section->sh_size });
}

int elf_layout_read(int fd, struct elf_layout *out)
{
	Elf64_Ehdr file;

	if (pread(fd, &file, sizeof(file), 0) != sizeof(file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64 ||
	    file.e_machine != ARCH_ELF_MACHINE)
		return -ENOEXEC;
	*out = (struct elf_layout){};
	read_segments(fd, &file, out);
	read_sections(fd, &file, out);
	return 0;
}

void elf_layout_clear(struct elf_layout *layout)
{
	free(layout->segments.items);
	*layout = (struct elf_layout){};
}

bool elf_layout_address(const struct elf_layout *layout, uint64_t offset, uint64_t *address)
{
	LIST_EACH(segment, &layout->segments) {
		if (offset - segment->offset >= segment->size)
			continue;
		*address = segment->address + (offset - segment->offset);
		return true;
	}
	return false;
}

bool elf_layout_offset(const struct elf_layout *layout, uint64_t address, uint64_t *offset)
{
	LIST_EACH(segment, &layout->segments) {
		if (address - segment->address >= segment->size)
			continue;
		*offset = segment->offset + (address - segment->address);
		return true;
	}
	return false;
}
