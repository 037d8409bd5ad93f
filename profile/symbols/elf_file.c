#include "profile/symbols/elf_file.h"

static void widen_code(struct elf_file *file, uint64_t start, uint64_t size)
{
	file->code_start = file->code_end ? MIN(file->code_start, start) : start;
	file->code_end = MAX(file->code_end, start + size);
}

static void find_code(struct elf_file *file)
{
	GElf_Shdr section;
	GElf_Phdr segment;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (gelf_getshdr(at, &section) && section.sh_flags & SHF_EXECINSTR) {
			widen_code(file, section.sh_addr, section.sh_size);
			file->has_code |= section.sh_type != SHT_NOBITS;
		}
	}
	if (file->code_end)
		return;
	/* A program runs without section headers, and some packers remove them. */
	file->has_code = true;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			widen_code(file, segment.p_vaddr, segment.p_filesz);
}

static int inspect(struct elf_file *file, struct error *error)
{
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return error_set(error, -ENOEXEC, "not a readable ELF file");
	if (elf_getshdrstrndx(file->elf, &file->names_index))
		file->names_index = 0;
	find_code(file);
	return 0;
}

int elf_file_open(struct elf_file *file, int fd, struct error *error)
{
	elf_version(EV_CURRENT);
	*file = (struct elf_file){ elf_begin(fd, ELF_C_READ_MMAP, NULL) };
	return inspect(file, error);
}

int elf_file_open_memory(struct elf_file *file, void *data, size_t size, struct error *error)
{
	elf_version(EV_CURRENT);
	*file = (struct elf_file){ elf_memory(data, size) };
	return inspect(file, error);
}

void elf_file_clear(struct elf_file *file)
{
	elf_end(file->elf);
	*file = (struct elf_file){};
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;

	header = header ? header : &unwanted;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, header) || header->sh_type == SHT_NOBITS)
			continue;
		const char *other = elf_strptr(file->elf, file->names_index, header->sh_name);

		if (other && !strcmp(other, name))
			return at;
	}
	return NULL;
}

static struct cursor bytes_between(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	size_t file_size = 0;
	const char *bytes = elf_rawfile(file->elf, &file_size);
	struct cursor whole = cursor_new(bytes, file_size);

	cursor_seek(&whole, offset);
	return cursor_part(&whole, size);
}

struct cursor elf_file_bytes(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	if (!elf_file_section(file, name, &header))
		return cursor_new(NULL, 0);
	return bytes_between(file, header.sh_offset, header.sh_size);
}

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t into = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && into < segment.p_filesz)
			return bytes_between(file, segment.p_offset + into,
					     segment.p_filesz - into);
	}
	return cursor_new(NULL, 0);
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info", NULL) ||
	       elf_file_section(file, ".zdebug_info", NULL);
}

/*
 * A debug file keeps the addresses of the binary's segments but not their offsets. Linkers put
 * each at the first free offset that equals its address modulo its alignment.
 */
static uint64_t infer_offset(const GElf_Phdr *segment, uint64_t first_free)
{
	return first_free + (segment->p_vaddr - first_free) % MAX(segment->p_align, 1);
}

void elf_file_layout(const struct elf_file *file, struct address_table *table)
{
	uint64_t first_free = 0;
	GElf_Phdr segment;

	table->has_binary = file->has_code;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		struct table_segment row = { segment.p_offset, segment.p_filesz, segment.p_vaddr };

		if (!file->has_code) {
			row.offset = infer_offset(&segment, first_free);
			row.size = segment.p_memsz;
			first_free = row.offset + row.size;
		}
		if (segment.p_flags & PF_X && table->segments.count < TABLE_MAX_SEGMENTS)
			*LIST_ADD(&table->segments) = row;
	}
}
