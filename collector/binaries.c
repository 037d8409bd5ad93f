#include "collector/binaries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "collector/stored_tables.h"
#include "collector/symbol_finder.h"
#include "collector/table_cache.h"
#include "profile/symbols/worker.h"
#include "schema/limits.h"
#include "store/symbols.h"

#define PARALLEL_READS 2
#define CHUNK_BYTES (256u << 10)
/* A window named just before a table arrives may be stored just after; by then it has been. */
#define SECOND_RENAMING_NS (30 * NS_PER_S)

struct binaries {
	struct symbol_options options;
	struct table_cache *cache;
	struct symbol_finder *finder;
	sem_t free_readers;
};

struct binaries *binaries_new(const struct symbol_options *options)
{
	struct binaries *binaries = xcalloc(1, sizeof(*binaries));

	if (options)
		binaries->options = *options;
	else
		settings_defaults(symbol_settings, &binaries->options);
	binaries->cache = table_cache_new(binaries->options.cache_bytes);
	binaries->finder = symbol_finder_new(&binaries->options);
	sem_init(&binaries->free_readers, 0, PARALLEL_READS);
	return binaries;
}

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;
	symbol_finder_free(binaries->finder);
	table_cache_free(binaries->cache);
	sem_destroy(&binaries->free_readers);
	free(binaries);
}

static int check_build_id(const char *build_id, struct error *error)
{
	if (build_id_is_valid(build_id))
		return 0;
	return error_set(error, -EINVAL, "a build id is %d to %d bytes in lower-case hexadecimal",
			 BUILD_ID_MIN_BYTES, BUILD_ID_MAX_BYTES);
}

int binaries_wanted(struct store *store, const char *build_id, bool *wanted, struct error *error)
{
	uint32_t quality;
	int err = check_build_id(build_id, error);

	err = err ?: store_get_symbols(store, build_id, &quality, NULL, error);
	if (!err)
		*wanted = !stored_table_has_binary(quality);
	return err;
}

int binaries_open_upload(struct store *store, int *fd, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/upload-XXXXXX", store_cache_dir(store));
	int err = file_make_dirs(store_cache_dir(store), 0700, error);

	if (err)
		return err;

	int opened = mkostemp(path, O_CLOEXEC);
	if (opened < 0)
		return error_from_errno(error, "cannot create a file in %s",
					store_cache_dir(store));
	unlink(path);
	*fd = opened;
	return 0;
}

static char *download_dir(const struct store *store)
{
	return xasprintf("%s/debuginfod", store_cache_dir(store));
}

DEFINE_AUTO(decompressor, ZSTD_DCtx, ZSTD_freeDCtx)

static int expand_upload(int from, int to, struct error *error)
{
	AUTO(decompressor) ZSTD_DCtx *decompressor = ZSTD_createDCtx();
	AUTO_FREE uint8_t *packed = xmalloc(CHUNK_BYTES), *plain = xmalloc(CHUNK_BYTES);
	size_t unfinished = 1;
	uint64_t total = 0;
	ssize_t got;

	if (!decompressor)
		abort();
	/* zstd leaves a frame's last byte unread until all of its output has been taken. */
	for (off_t at = 0; (got = pread(from, packed, CHUNK_BYTES, at)) > 0; at += got) {
		for (ZSTD_inBuffer in = { packed, got }; in.pos < in.size;) {
			ZSTD_outBuffer out = { plain, CHUNK_BYTES };

			unfinished = ZSTD_decompressStream(decompressor, &out, &in);
			if (ZSTD_isError(unfinished))
				return error_set(error, -EBADMSG,
						 "not compressed with zstd, or damaged");
			total += out.pos;
			if (total > LIMIT_BINARY_BYTES)
				return error_set(error, -EFBIG,
						 "larger than the limit of %" PRIu64 " GiB",
						 LIMIT_BINARY_BYTES >> 30);
			int err = fd_write_all(to, plain, out.pos);
			if (err)
				return error_set(error, -EIO, "cannot expand it: %s",
						 strerror(-err));
		}
	}
	if (got < 0)
		return error_from_errno(error, "cannot read it back");
	return unfinished ? error_set(error, -EBADMSG, "cut short") : 0;
}

/* Keeps every host that runs an unreadable build from sending it again. */
static void give_up_on(struct store *store, const char *build_id, const struct error *cause)
{
	AUTO(address_table) struct address_table *empty = address_table_new();

	log_warn("cannot read build %s: %s", build_id, cause ? cause->text : "it is damaged");
	empty->has_binary = true;
	stored_table_improve(store, build_id, empty, NULL);
}

static int read_upload(struct binaries *binaries, struct store *store, const char *build_id,
		       int packed_fd, struct error *error)
{
	AUTO(address_table) struct address_table *table = NULL;
	AUTO_FREE char *downloads = download_dir(store);
	char found[BUILD_ID_TEXT_SIZE];
	AUTO_CLOSE int fd = -1;
	int err = binaries_open_upload(store, &fd, error);

	err = err ?: expand_upload(packed_fd, fd, error);
	err = err ?: build_id_read(fd, found, error);
	if (err)
		return err;
	if (strcmp(found, build_id) != 0)
		return error_set(error, -EINVAL, "its build id is %s", found);

	struct worker_job job = { fd, build_id, .download_dir = downloads };
	err = worker_read(&binaries->options, &job, &table, error);
	if (err == -ENOEXEC)
		give_up_on(store, build_id, error);
	if (err)
		return err;
	return stored_table_improve(store, build_id, table, error) ? -EIO : 0;
}

int binaries_add_upload(struct binaries *binaries, struct store *store, const char *build_id,
			int fd, struct error *error)
{
	int err = check_build_id(build_id, error);

	if (err)
		return err;
	while (sem_wait(&binaries->free_readers))
		;
	err = read_upload(binaries, store, build_id, fd, error);
	sem_post(&binaries->free_readers);
	return err ? error_wrap(error, err, "the file for build %s", build_id) : 0;
}

int binaries_add_file(struct binaries *binaries, struct store *store, const char *path,
		      char build_id[BUILD_ID_TEXT_SIZE], struct error *error)
{
	AUTO(address_table) struct address_table *table = NULL;
	AUTO_FREE char *downloads = download_dir(store);
	struct worker_job job = { .path = path, .download_dir = downloads };
	int err = worker_read_path(&binaries->options, job, build_id, &table, error);

	return err ?: stored_table_improve(store, build_id, table, error);
}

struct stored_source {
	struct table_source source;
	struct binaries *binaries;
	struct store *store;
};

static int get_table(struct stored_source *stored, const char *build_id, uint32_t quality,
		     struct address_table **out, struct error *error)
{
	struct table_cache *cache = stored->binaries->cache;
	AUTO(address_table) struct address_table *table = NULL;
	bool has_aged = false;
	int err = 0;

	table = table_cache_get(cache, build_id, quality, SECOND_RENAMING_NS, &has_aged);
	if (has_aged)
		err = stored_table_rename(stored->store, build_id, table, error);
	if (!table) {
		err = stored_table_load(stored->store, build_id, &quality, &table, error);
		if (table)
			table_cache_put(cache, build_id, quality, table);
	}
	if (!err)
		*out = MOVE(table);
	return err;
}

/* The store is asked every time, since another process may have added a better table. */
static int find_stored(struct table_source *source, const char *build_id, const char *path,
		       struct address_table **out, struct error *error)
{
	struct stored_source *stored = (struct stored_source *)source;
	uint32_t quality;

	if (!build_id_is_valid(build_id))
		return 0;

	int err = store_get_symbols(stored->store, build_id, &quality, NULL, error);
	if (err)
		return err;
	if (stored_table_level(quality) < TABLE_GO) {
		AUTO_FREE char *downloads = download_dir(stored->store);

		symbol_finder_ask(stored->binaries->finder, build_id, downloads);
	}
	return quality ? get_table(stored, build_id, quality, out, error) : 0;
}

int binaries_name(struct binaries *binaries, struct store *store, const struct profile *in,
		  struct naming **out, struct error *error)
{
	struct stored_source stored = { { find_stored }, binaries, store };
	char build_id[BUILD_ID_TEXT_SIZE];
	struct address_table *found;

	while ((found = symbol_finder_take(binaries->finder, build_id))) {
		int err = stored_table_improve(store, build_id, found, error);

		address_table_release(found);
		if (err)
			return err;
	}
	return naming_new(in, &stored.source, out, error);
}
