/* A stub jumps through a slot, and the relocation of that slot says where to. */
#include "profile/symbols/plt.h"

/* Every x86-64 stub starts at a multiple of this. */
#define STUB_ALIGNMENT 8

struct slots {
	LIST(const char *) names;
	struct idmap by_address;
};

static void slots_clear(struct slots *slots)
{
	free(slots->names.items);
	idmap_clear(&slots->by_address);
}

static void read_slots(const struct elf_file *file, const struct elf_symbols *symbols,
		       const char *section_name, struct slots *slots)
{
	GElf_Shdr header, table = {};
	Elf_Scn *section = elf_file_section(file, section_name, &header);
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!section)
		return;

	Elf_Scn *linked = elf_getscn(file->elf, header.sh_link);
	Elf_Data *data = elf_getdata(section, NULL);
	Elf_Data *targets = gelf_getshdr(linked, &table) ? elf_getdata(linked, NULL) : NULL;

	for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
		uint32_t type = GELF_R_TYPE(relocation.r_info);
		const char *name = NULL;

		if (type == R_X86_64_IRELATIVE)
			name = elf_symbols_at(symbols, relocation.r_addend);
		else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
			 gelf_getsym(targets, (int)GELF_R_SYM(relocation.r_info), &symbol))
			name = elf_strptr(file->elf, table.sh_link, symbol.st_name);
		if (name && *name) {
			idmap_add(&slots->by_address, relocation.r_offset, slots->names.count);
			*LIST_ADD(&slots->names) = name;
		}
	}
}

static bool skip_code(struct cursor *in, const char *code)
{
	return cursor_left(in) >= strlen(code) && !memcmp(in->at, code, strlen(code)) &&
	       cursor_bytes(in, strlen(code));
}

/* [endbr64] [bnd] jmp *slot(%rip). Returns the slot's distance from the start of `in`, or 0. */
static uint64_t read_jump(struct cursor in)
{
	skip_code(&in, "\xf3\x0f\x1e\xfa");
	skip_code(&in, "\xf2");
	if (!skip_code(&in, "\xff\x25"))
		return 0;

	int32_t distance = (int32_t)cursor_u32(&in);
	return in.failed ? 0 : cursor_offset(&in) + distance;
}

static void cover(struct table_builder *builder, enum layer layer, const char *raw, uint64_t start,
		  uint64_t end)
{
	AUTO_CLEAR(name) struct name name = {};

	name_parse(&name, raw, false);

	uint32_t function = table_builder_function(builder, &name, NULL, 0, FILE_DESCRIBES);
	table_builder_cover(builder, layer, table_builder_scope(builder, function, 0, false), start,
			    end);
}

static void cover_section(const struct elf_file *file, const char *section_name,
			  const struct slots *slots, struct table_builder *builder)
{
	struct cursor code = elf_file_bytes(file, section_name);
	GElf_Shdr header;

	if (!elf_file_section(file, section_name, &header))
		return;

	uint64_t end = header.sh_addr + cursor_left(&code);
	cover(builder, LAYER_FILLER, "[plt]", header.sh_addr, end);
	for (; cursor_left(&code); cursor_bytes(&code, STUB_ALIGNMENT)) {
		uint64_t start = header.sh_addr + cursor_offset(&code), distance = read_jump(code);
		uint32_t slot = idmap_get(&slots->by_address, header.sh_addr + distance);

		if (!distance || slot >= slots->names.count)
			continue;
		/* The next stub, where there is one in this span, starts later and so wins. */
		AUTO_FREE char *raw = xasprintf("%s@plt", slots->names.items[slot]);
		cover(builder, LAYER_SYMBOLS, raw, start, MIN(start + 2 * STUB_ALIGNMENT, end));
	}
}

void plt_cover(const struct elf_file *file, const struct elf_symbols *symbols,
	       struct table_builder *builder)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	AUTO_CLEAR(slots) struct slots slots = {};

	if (file->header.e_machine == EM_X86_64) {
		read_slots(file, symbols, ".rela.plt", &slots);
		read_slots(file, symbols, ".rela.dyn", &slots);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		cover_section(file, sections[i], &slots, builder);
}
