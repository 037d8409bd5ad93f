#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "profile/folded.h"
#include "profile/pprof.h"
#include "profile/symbolize.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *scratch_path;

static void write_file(const char *path, const void *data, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);

	if (fd < 0 || fd_write_all(fd, data, size) || ftruncate(fd, (off_t)size))
		abort();
}

void fuzz_add(const void *data, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/corpus/seed-%016" PRIx64, getenv("FUZZ_WORK"),
					 hash_bytes(data, size, 0));

	write_file(path, data, size);
}

void fuzz_add_text(const char *text)
{
	fuzz_add(text, strlen(text));
}

const char *fuzz_file(const void *data, size_t size)
{
	write_file(scratch_path, data, size);
	return scratch_path;
}

static uint64_t total_ns(const struct profile *profile)
{
	uint64_t total = 0;

	LIST_EACH(sample, &profile->samples)
		total += sample->cpu_ns;
	return total;
}

void fuzz_check_profile(const struct profile *profile)
{
	AUTO(profile) struct profile *named = NULL, *copy = NULL;
	AUTO_CLEAR(buf) struct buf encoded = {}, folded = {};

	if (symbolize(profile, NULL, &named, NULL))
		return;
	assert(total_ns(named) == total_ns(profile));
	folded_write(named, &folded);
	pprof_encode(named, &encoded);
	if (!pprof_decode(encoded.data, encoded.size, 1, &copy, NULL))
		assert(total_ns(copy) == total_ns(profile));
}

/* Without FUZZ_WORK, a fuzzer only repeats the inputs that it is given. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	AUTO_FREE char *program = realpath((*argv)[0], NULL);

	scratch_path = xasprintf("%s.scratch", program);
	log_set_level(LEVEL_ERROR);
	if (getenv("FUZZ_WORK"))
		fuzz_seed();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_one(data, size);
	return 0;
}
