/* The input is the table before compression, which would otherwise stop every mutation. */
#include "base/compress.h"
#include "profile/symbols/table_builder.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
	static const char table[] = "\4\1\5\0f\0g\0\1\x10\x20\x50\2\2\0\0\3\4\0\0\x09\2\0\0\2\2"
				    "\4\xa0\1\x08\4\x08\2\2\1\1";

	fuzz_add(table, sizeof(table) - 1);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO(address_table) struct address_table *table = NULL, *merged = NULL, *copy = NULL;
	AUTO_CLEAR(buf) struct buf encoded = {};

	buf_add_text(&encoded, "SSAT");
	buf_add_u32(&encoded, 1);
	compress_zstd(data, size, 1, &encoded);
	if (address_table_decode(encoded.data, encoded.size, &table, NULL))
		return;
	merged = address_table_merge(table, table);
	encoded.size = 0;
	address_table_encode(merged, &encoded);
	assert(!address_table_decode(encoded.data, encoded.size, &copy, NULL));
	for (uint64_t offset = 0; offset < 64; offset++)
		assert(!address_table_find_outermost(copy, offset) ==
		       !address_table_find(table, offset));
}
