/*
 * .eh_frame is a run of length-prefixed entries, as the Linux Standard Base describes. Linkers add
 * a sorted table of them in .eh_frame_hdr, except for static programs; there one is built.
 */
#include "agent/unwind/eh_frame.h"

#include "agent/limits.h"

/* A pointer's encoding is its format in the low four bits and its base in the next three. */
enum {
	FORMAT_NATIVE = 0x00,
	FORMAT_ULEB = 0x01,
	FORMAT_U16 = 0x02,
	FORMAT_U32 = 0x03,
	FORMAT_U64 = 0x04,
	FORMAT_SLEB = 0x09,
	FORMAT_S16 = 0x0a,
	FORMAT_S32 = 0x0b,
	FORMAT_S64 = 0x0c,
	FORMAT_MASK = 0x0f,
	BASE_ITSELF = 0x10,
	BASE_TABLE = 0x30,
	BASE_MASK = 0x70,
};

#define LENGTH_BYTES 4
#define TABLE_HEADER_MAX_BYTES 20

void fde_reader_clear(struct fde_reader *reader)
{
	buf_clear(&reader->cie_bytes);
	buf_clear(&reader->fde_bytes);
}

static uint64_t read_number(struct cursor *in, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case FORMAT_NATIVE:
	case FORMAT_U64:
	case FORMAT_S64:
		return cursor_u64(in);
	case FORMAT_ULEB:
		return cursor_uleb(in);
	case FORMAT_SLEB:
		return cursor_sleb(in);
	case FORMAT_U16:
		return cursor_u16(in);
	case FORMAT_S16:
		return (int16_t)cursor_u16(in);
	case FORMAT_U32:
		return cursor_u32(in);
	case FORMAT_S32:
		return (int32_t)cursor_u32(in);
	default:
		cursor_fail(in);
		return 0;
	}
}

/* in starts at in_address. */
static uint64_t read_pointer(struct cursor *in, uint64_t in_address, uint8_t encoding)
{
	uint64_t base = in_address + cursor_offset(in);

	if ((encoding & BASE_MASK) == BASE_ITSELF)
		return base + read_number(in, encoding);
	if (encoding & BASE_MASK)
		cursor_fail(in);
	return read_number(in, encoding);
}

/* The entry at address, less its length. */
static struct cursor read_entry(struct image *image, uint64_t address, struct buf *bytes)
{
	uint32_t length = 0;

	bytes->size = 0;
	if (!image_read_address(image, address, &length, LENGTH_BYTES) ||
	    length > AGENT_MAX_FDE_BYTES ||
	    !image_read_address(image, address + LENGTH_BYTES, buf_reserve(bytes, length + 1),
				length))
		length = 0;
	return cursor_new(bytes->data, length);
}

static bool read_augmentation(const char *letters, struct cursor *in, struct cie *cie)
{
	cie->has_augmentation = *letters == 'z';
	if (!cie->has_augmentation)
		return !*letters;

	struct cursor data = cursor_part(in, cursor_uleb(in));
	for (letters++; *letters; letters++) {
		if (*letters == 'R')
			cie->address_encoding = cursor_u8(&data);
		else if (*letters == 'P') /* the personality routine */
			read_number(&data, cursor_u8(&data));
		else if (*letters == 'L') /* the encoding of exception tables */
			cursor_u8(&data);
		else if (*letters == 'S')
			cie->is_signal_frame = true;
		else
			return false;
	}
	return !data.failed;
}

static bool parse_cie(struct cursor in, struct cie *cie)
{
	uint32_t id = cursor_u32(&in);
	uint8_t version = cursor_u8(&in);
	const char *letters = cursor_string(&in);

	if (id || (version != 1 && version != 3))
		return false;
	*cie = (struct cie){ .code_alignment = cursor_uleb(&in) };
	cie->data_alignment = cursor_sleb(&in);
	cie->return_register = version == 1 ? cursor_u8(&in) : cursor_uleb(&in);
	bool known = read_augmentation(letters, &in, cie);
	cie->instructions = in;
	return known && !in.failed;
}

static bool read_fde(struct fde_reader *reader, struct image *image, uint64_t address,
		     struct fde *fde)
{
	struct cursor in = read_entry(image, address, &reader->fde_bytes);
	uint64_t in_address = address + LENGTH_BYTES;
	uint32_t back_to_cie = cursor_u32(&in);

	if (!back_to_cie ||
	    !parse_cie(read_entry(image, in_address - back_to_cie, &reader->cie_bytes), &fde->cie))
		return false;
	fde->start = read_pointer(&in, in_address, fde->cie.address_encoding);
	fde->end = fde->start + read_number(&in, fde->cie.address_encoding);
	if (fde->cie.has_augmentation)
		cursor_bytes(&in, cursor_uleb(&in));
	fde->instructions = in;
	return !in.failed;
}

static bool use_linkers_table(struct image *image)
{
	const struct elf_range *header = &image->layout.eh_frame_hdr;
	uint8_t bytes[TABLE_HEADER_MAX_BYTES];
	struct cursor in = cursor_new(bytes, image_read(image, header->offset, bytes,
							MIN(header->size, sizeof(bytes))));
	uint8_t version = cursor_u8(&in), start_encoding = cursor_u8(&in);
	uint8_t count_encoding = cursor_u8(&in), table_encoding = cursor_u8(&in);

	read_number(&in, start_encoding);
	uint64_t count = read_number(&in, count_encoding);
	if (in.failed || version != 1 || table_encoding != (BASE_TABLE | FORMAT_S32) || !count ||
	    count > header->size / sizeof(struct fde_entry))
		return false;
	image->fdes = (struct fde_table){ .base = header->address,
					  .count = count,
					  .address = header->address + cursor_offset(&in) };
	return true;
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct fde_entry *)a)->function,
		       ((const struct fde_entry *)b)->function);
}

static void build_table(struct image *image)
{
	AUTO_CLEAR(fde_reader) struct fde_reader reader = {};
	const struct elf_range *section = &image->layout.eh_frame;
	LIST(struct fde_entry) entries = {};
	uint32_t length;
	struct fde fde;

	for (uint64_t at = 0, seen = 0;
	     at < MIN(section->size, INT32_MAX) && seen < AGENT_MAX_INDEXED_FUNCTIONS &&
	     image_read_address(image, section->address + at, &length, LENGTH_BYTES);
	     at += LENGTH_BYTES + (uint64_t)length, seen++)
		if (read_fde(&reader, image, section->address + at, &fde) && fde.end > fde.start)
			*LIST_ADD(&entries) = (struct fde_entry){
				(int32_t)(fde.start - section->address), (int32_t)at
			};
	mem_sort(entries.items, entries.count, sizeof(*entries.items), compare_entries);
	image->fdes = (struct fde_table){ .base = section->address,
					  .count = entries.count,
					  .built = entries.items };
}

void fde_table_prepare(struct image *image)
{
	if (!image->fdes.is_ready && !use_linkers_table(image))
		build_table(image);
	image->fdes.is_ready = true;
}

static struct fde_entry entry_at(struct image *image, uint64_t position)
{
	struct fde_entry entry = {};

	if (image->fdes.built)
		return image->fdes.built[position];
	image_read_address(image, image->fdes.address + position * sizeof(entry), &entry,
			   sizeof(entry));
	return entry;
}

bool fde_find(struct fde_reader *reader, struct image *image, uint64_t address, struct fde *out)
{
	const struct fde_table *table = &image->fdes;

	fde_table_prepare(image);

	uint64_t low = 0, high = table->count;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (entry_at(image, middle).function <= (int64_t)(address - table->base))
			low = middle + 1;
		else
			high = middle;
	}
	return low && read_fde(reader, image, table->base + entry_at(image, low - 1).fde, out) &&
	       address >= out->start && address < out->end;
}
