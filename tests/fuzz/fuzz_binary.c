/* Build ids, symbol tables, PLT stubs and DWARF. tests/fuzz/run compiles the seeds. */
#include <fcntl.h>

#include "base/file.h"
#include "profile/symbols/binary_reader.h"
#include "profile/symbols/build_id.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO(address_table) struct address_table *table = NULL, *copy = NULL;
	AUTO_CLOSE int fd = open(fuzz_file(data, size), O_RDONLY);
	AUTO_CLEAR(buf) struct buf encoded = {};
	char build_id[BUILD_ID_TEXT_SIZE];

	if (build_id_read(fd, build_id, NULL))
		return;
	assert(build_id_is_valid(build_id));
	if (binary_read(&(struct binary_source){ fd, build_id }, &table, NULL))
		return;
	address_table_encode(table, &encoded);
	assert(!address_table_decode(encoded.data, encoded.size, &copy, NULL));
}
