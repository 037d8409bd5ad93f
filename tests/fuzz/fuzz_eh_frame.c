/* All that the agent reads of a binary. tests/fuzz/run compiles the seeds. */
#include <unistd.h>

#include "agent/unwind/cfi.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO(images) struct images *images = images_new();
	AUTO_CLEAR(fde_reader) struct fde_reader reader = {};
	struct mapped_file file = { .path = fuzz_file(data, size), .tid = getpid() };
	struct stat status;
	struct rule rule;
	struct fde fde;

	assert(!stat(file.path, &status));
	file.inode = status.st_ino;

	struct image *image = images_get(images, &file);
	if (!image)
		return;
	fde_table_prepare(image);
	for (uint64_t address = 0; address < 0x2000; address += 37) {
		if (fde_find(&reader, image, address, &fde)) {
			assert(fde.start <= address && address < fde.end);
			cfi_rule_at(&fde, address, &rule);
		}
	}
	image_release(image);
}
