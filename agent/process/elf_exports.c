#include "agent/process/elf_exports.h"

#include <elf.h>

/* Linkers aim at two or three symbols a bucket. */
#define MAX_CHAIN 256
#define MAX_NAME_BYTES 64

struct hash_header {
	uint32_t buckets, first_symbol, filter_words, filter_shift;
};

static bool read_part(struct image *image, const struct elf_range *section, uint64_t at, void *out,
		      size_t size)
{
	return at + size <= section->size &&
	       image_read(image, section->offset + at, out, size) == size;
}

static uint32_t gnu_hash(const char *name)
{
	uint32_t hash = 5381;

	while (*name)
		hash = hash * 33 + (unsigned char)*name++;
	return hash;
}

static uint64_t address_if_named(struct image *image, uint64_t number, const char *name)
{
	char found[MAX_NAME_BYTES];
	size_t size = strlen(name) + 1;
	Elf64_Sym symbol;

	if (size > sizeof(found) ||
	    !read_part(image, &image->layout.exports, number * sizeof(symbol), &symbol,
		       sizeof(symbol)) ||
	    !read_part(image, &image->layout.export_names, symbol.st_name, found, size))
		return 0;
	return symbol.st_shndx != SHN_UNDEF && !memcmp(found, name, size) ? symbol.st_value : 0;
}

uint64_t elf_export_find(struct image *image, const char *name)
{
	const struct elf_range *table = &image->layout.export_hashes;
	uint32_t hash = gnu_hash(name), first, link = 0;
	struct hash_header header;

	if (!read_part(image, table, 0, &header, sizeof(header)) || !header.buckets)
		return 0;

	uint64_t buckets = sizeof(header) + header.filter_words * sizeof(uint64_t);
	uint64_t chains = buckets + header.buckets * sizeof(first);
	if (!read_part(image, table, buckets + hash % header.buckets * sizeof(first), &first,
		       sizeof(first)) ||
	    first < header.first_symbol)
		return 0;
	/* A link is its symbol's hash, with the lowest bit marking the last. */
	for (uint64_t number = first; !(link & 1) && number - first < MAX_CHAIN; number++) {
		if (!read_part(image, table, chains + (number - header.first_symbol) * sizeof(link),
			       &link, sizeof(link)))
			return 0;

		uint64_t address = (link | 1) == (hash | 1) ?
					   address_if_named(image, number, name) :
					   0;
		if (address)
			return address;
	}
	return 0;
}
