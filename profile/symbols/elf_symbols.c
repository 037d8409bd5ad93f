#include "profile/symbols/elf_symbols.h"

#include "base/hash.h"
#include "base/text.h"

struct elf_symbol {
	const char *name;
	const char *unit; /* the source file of a local symbol, or NULL */
	uint64_t start, size;
	uint64_t limit; /* how far a symbol without a size may reach */
	uint8_t type, binding;
};

void elf_symbols_clear(struct elf_symbols *symbols)
{
	free(symbols->list.items);
	idmap_clear(&symbols->by_address);
}

static bool is_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	/* Assembly often leaves the type out. Its local labels are not functions. */
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) != STB_LOCAL);
}

/* The end of the executable section that holds the symbol, or 0. */
static uint64_t section_end(const struct elf_file *file, const GElf_Sym *symbol)
{
	GElf_Shdr section;

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE ||
	    !gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR) ||
	    symbol->st_value - section.sh_addr >= section.sh_size)
		return 0;
	return section.sh_addr + section.sh_size;
}

static void read_table(struct elf_symbols *symbols, const struct elf_file *file, Elf_Scn *section,
		       const GElf_Shdr *header)
{
	bool is_complete = header->sh_type == SHT_SYMTAB;
	Elf_Data *data = elf_getdata(section, NULL);
	const char *unit = NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header->sh_link, symbol.st_name);
		uint8_t type = GELF_ST_TYPE(symbol.st_info), binding = GELF_ST_BIND(symbol.st_info);
		uint64_t end = is_function(&symbol) ? section_end(file, &symbol) : 0;

		if (type == STT_FILE)
			unit = name;
		if (!end || !name || !*name)
			continue;
		*LIST_ADD(&symbols->list) = (struct elf_symbol){
			.name = name,
			.unit = binding == STB_LOCAL ? unit : NULL,
			.start = symbol.st_value,
			.size = MIN(symbol.st_size, end - symbol.st_value),
			/* What follows an exported symbol may be any hidden function. */
			.limit = is_complete ? end : symbol.st_value + 1,
			.type = type,
			.binding = binding,
		};
		symbols->level = MAX(symbols->level, is_complete ? TABLE_SYMBOLS : TABLE_EXPORTS);
	}
}

void elf_symbols_read(struct elf_symbols *symbols, const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));)
		if (gelf_getshdr(at, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			read_table(symbols, file, at, &header);
}

/* Of several names for one address, the first is the one that a programmer would call. */
static int compare_symbols(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;
	int order = COMPARE(a->start, b->start);

	order = order ?: COMPARE(!a->size, !b->size);
	order = order ?: COMPARE(a->type != STT_FUNC, b->type != STT_FUNC);
	order = order ?: COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
	order = order ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ?: COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK);
	order = order ?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
	order = order ?: strcmp(a->name, b->name);
	return order ?: COMPARE(b->limit, a->limit);
}

static uint64_t hash_stem(const char *name)
{
	return hash_bytes(name, strcspn(name, ".@"), 0);
}

/*
 * The file that tells a static function from its namesakes. The pieces and copies that a compiler
 * makes of a global function, an inline method or a template are local too, but are not static.
 */
static const char *static_unit(const struct elf_symbol *symbol, const struct name *name,
			       const struct idmap *globals)
{
	const char *raw = symbol->name;

	if (text_starts_with(raw, "_Z")) {
		bool is_static = text_starts_with(raw, "_ZL") || strstr(raw, "_GLOBAL__N");

		return is_static && name->parameters.size ? symbol->unit : NULL;
	}
	if (text_starts_with(raw, "_R") ||
	    (strchr(raw, '.') && idmap_get(globals, hash_stem(raw)) != IDMAP_NONE))
		return NULL;
	return symbol->unit;
}

static void drop_aliases(struct elf_symbols *symbols)
{
	size_t kept = 0;

	mem_sort(symbols->list.items, symbols->list.count, sizeof(struct elf_symbol),
		 compare_symbols);
	LIST_EACH(symbol, &symbols->list)
		if (idmap_add(&symbols->by_address, symbol->start, kept) == kept)
			symbols->list.items[kept++] = *symbol;
	symbols->list.count = kept;
}

void elf_symbols_cover(struct elf_symbols *symbols, bool has_go, struct table_builder *builder)
{
	AUTO_CLEAR(idmap) struct idmap globals = {};
	AUTO_CLEAR(name) struct name name = {};

	LIST_EACH(symbol, &symbols->list)
		if (symbol->binding != STB_LOCAL)
			idmap_add(&globals, hash_stem(symbol->name), 0);
	drop_aliases(symbols);
	LIST_EACH(symbol, &symbols->list) {
		bool is_last = symbol == &symbols->list.items[symbols->list.count - 1];
		bool is_go = has_go && (!symbol->unit || !strcmp(symbol->unit, "go.go"));

		name_parse(&name, symbol->name, is_go);

		const char *unit = is_go ? NULL : static_unit(symbol, &name, &globals);
		uint32_t function = table_builder_function(builder, &name, unit, 0, FILE_COMPILES);
		uint32_t scope = table_builder_scope(builder, function, 0, name.is_part);

		if (symbol->size)
			table_builder_cover(builder, LAYER_SYMBOLS, scope, symbol->start,
					    symbol->start + symbol->size);
		else
			table_builder_cover(builder, LAYER_FILLER, scope, symbol->start,
					    is_last ? symbol->limit :
						      MIN(symbol->limit, symbol[1].start));
	}
}

const char *elf_symbols_at(const struct elf_symbols *symbols, uint64_t address)
{
	uint32_t position = idmap_get(&symbols->by_address, address);

	return position == IDMAP_NONE ? NULL : symbols->list.items[position].name;
}
