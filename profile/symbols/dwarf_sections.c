#include "profile/symbols/dwarf_sections.h"

#include <zstd.h>

#include "base/text.h"
#include "schema/limits.h"

#define COMPRESSED_WITH_ZSTD 2

static bool is_needless(const char *name)
{
	static const char *const prefixes[] = { ".debug_loc", ".debug_mac", ".debug_frame",
						".debug_pub", ".debug_aranges" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

static bool expand(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
		   struct arena *arena)
{
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr compression;

	if (!gelf_getchdr(section, &compression) || compression.ch_size > LIMIT_BINARY_BYTES)
		return false;
	if (compression.ch_type != COMPRESSED_WITH_ZSTD)
		return elf_compress(section, 0, 0) > 0;

	Elf_Data *data = elf_getdata(section, NULL);
	void *plain = arena_alloc(arena, compression.ch_size, 1);
	if (ZSTD_decompress(plain, compression.ch_size, (char *)data->d_buf + skipped,
			    data->d_size - skipped) != compression.ch_size)
		return false;
	data->d_buf = plain;
	data->d_type = ELF_T_BYTE;
	data->d_size = header->sh_size = compression.ch_size;
	header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	return gelf_update_shdr(section, header);
}

int dwarf_sections_prepare(const struct elf_file *file, struct arena *arena, struct error *error)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_strptr(file->elf, file->names_index, header.sh_name);

		if (!name || !text_starts_with(name, ".debug_") ||
		    !(header.sh_flags & SHF_COMPRESSED))
			continue;
		if (is_needless(name)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(at, &header);
		} else if (!expand(file, at, &header, arena)) {
			return error_set(error, -ENOEXEC,
					 "%.32s is damaged, or needs more than --symbols-memory",
					 name);
		}
	}
	return 0;
}
