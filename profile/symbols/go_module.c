/*
 * An external linker merges the table into another section and puts C code before Go's, and from
 * Go 1.26 the table's header no longer says where the text starts. The runtime's own moduledata
 * knows all of it, and is found by its first words: pointers to the header and to the names.
 */
#include "profile/symbols/go_module.h"

#define WORD_BYTES 8
#define MODULE_TEXT 22
/* Fields come and go between Go's versions before this one: 38 in 1.18, 40 in 1.20. */
#define MODULE_FUNCTION_DATA_FIRST 38
#define MODULE_WORDS 48
#define HEADER_NAMES 4

/* A writable segment as it is after loading at its link-time address. */
struct data {
	uint64_t *words;
	uint64_t start, count;
};

static void relocate(const struct elf_file *file, struct data *data)
{
	GElf_Rela relocation;
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		bool applies = gelf_getshdr(at, &header) && header.sh_type == SHT_RELA &&
			       header.sh_flags & SHF_ALLOC;
		Elf_Data *list = applies ? elf_getdata(at, NULL) : NULL;

		for (int i = 0; list && gelf_getrela(list, i, &relocation); i++) {
			uint64_t index = (relocation.r_offset - data->start) / WORD_BYTES;

			if (index < data->count && !GELF_R_SYM(relocation.r_info))
				data->words[index] = relocation.r_addend;
		}
	}
}

static bool read_module(const struct elf_file *file, const uint64_t *module, struct go_table *table)
{
	/* The names follow the header closely. This spares looking at what most words point to. */
	if (module[1] - module[0] - 1 > 255 ||
	    !elf_file_is_code(file, module[MODULE_TEXT], module[MODULE_TEXT] + 1))
		return false;

	struct cursor bytes = elf_file_bytes_at(file, module[0]), header = bytes;
	cursor_seek(&header, HEADER_NAMES * WORD_BYTES);
	if (!go_table_recognise(bytes) || cursor_u64(&header) != module[1] - module[0])
		return false;
	*table = (struct go_table){ .bytes = bytes, .text_start = module[MODULE_TEXT] };
	for (size_t i = MODULE_FUNCTION_DATA_FIRST; i < MODULE_WORDS; i++) {
		table->function_data = elf_file_bytes_at(file, module[i]);
		if (go_table_fits_data(table))
			return true;
	}
	table->function_data = cursor_new(NULL, 0);
	return true;
}

static bool search_segment(const struct elf_file *file, uint64_t address, struct go_table *table)
{
	uint64_t start = address + -address % WORD_BYTES;
	struct cursor in = elf_file_bytes_at(file, start);
	AUTO_FREE uint64_t *words = xmemdup(in.at, cursor_left(&in));
	struct data data = { words, start, cursor_left(&in) / WORD_BYTES };

	relocate(file, &data);
	for (size_t i = 0; i + MODULE_WORDS <= data.count; i++)
		if (read_module(file, words + i, table))
			return true;
	return false;
}

bool go_module_find(const struct elf_file *file, struct go_table *table)
{
	GElf_Phdr segment;

	if (!elf_file_section(file, ".go.buildinfo", NULL) &&
	    !elf_file_section(file, ".gopclntab", NULL))
		return false;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
		    search_segment(file, segment.p_vaddr, table))
			return true;
	*table = (struct go_table){ elf_file_bytes(file, ".gopclntab"), cursor_new(NULL, 0) };
	return go_table_recognise(table->bytes);
}
