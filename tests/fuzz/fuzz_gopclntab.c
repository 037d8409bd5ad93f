#include "profile/symbols/go_table.h"
#include "tests/fuzz/fuzz.h"

/* The input starts with the function data. */
#define DATA_BYTES 64
#define HEADER_BYTES 72

static void add_words(struct buf *out, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buf_add_u32(out, words[i]);
}

/* One function of 16 bytes, with a call inlined into its second half. */
void fuzz_seed(void)
{
	static const char parts[] = "main.f\0main.g\0"
				    "\0\0\0\0"
				    "a.go\0"
				    "\0\2\x10\0\0\x08\2\x08\0";
	static const uint32_t data[DATA_BYTES / 4] = { 0, 7, 2, 5 };
	static const uint32_t functions[] = { 0, 12, 16,      0, 0, 0, 0,   0,	 1,   1, 3,
					      0, 9,  4 << 24, 0, 0, 4, ~0u, ~0u, ~0u, 0 };
	static const uint32_t offsets[] = { 0, 14, 18, 23, sizeof(parts) };
	AUTO_CLEAR(buf) struct buf seed = {};

	add_words(&seed, data, ARRAY_SIZE(data));
	add_words(&seed, (uint32_t[]){ 0xfffffff1, 0x08010000, 1, 0, 1, 0, 0x1000, 0 }, 8);
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		buf_add_u64(&seed, HEADER_BYTES + offsets[i]);
	buf_add(&seed, parts, sizeof(parts));
	add_words(&seed, functions, ARRAY_SIZE(functions));
	assert(go_table_fits_data(
		&(struct go_table){ cursor_new(seed.data + DATA_BYTES, seed.size - DATA_BYTES),
				    cursor_new(seed.data, DATA_BYTES) }));
	fuzz_add(seed.data, seed.size);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO(table_builder) struct table_builder *builder = table_builder_new();
	AUTO(address_table) struct address_table *table = address_table_new(), *copy = NULL;
	AUTO_CLEAR(buf) struct buf encoded = {};
	struct cursor in = cursor_new(data, size);
	struct go_table go = { .function_data = cursor_part(&in, DATA_BYTES) };

	go.bytes = cursor_part(&in, cursor_left(&in));
	go_table_fits_data(&go);
	if (!go_table_cover(&go, builder))
		return;
	table_builder_finish(builder, table);
	address_table_encode(table, &encoded);
	assert(!address_table_decode(encoded.data, encoded.size, &copy, NULL));
}
