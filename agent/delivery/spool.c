/*
 * A window on disk is the file NUMBER.window, with 16 hexadecimal digits that count upwards:
 *
 *   "SSWINDOW", the format's version (u32), XXH3 of the rest (u64), the body of the request
 *
 * It appears whole or not at all, and goes only once the collector has answered. A crash in
 * between causes a resend, which the collector recognises by the window's id. A file of a later
 * version is left alone, for when that agent is back.
 */
#include "agent/delivery/spool.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/limits.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "schema/limits.h"

#define MAGIC "SSWINDOW"
#define VERSION 1
#define HEADER_BYTES (sizeof(MAGIC) - 1 + sizeof(uint32_t) + sizeof(uint64_t))
#define SUFFIX ".window"
#define NUMBER_DIGITS 16
/* What a file takes on disk is rounded up to this. */
#define BLOCK_BYTES 4096

struct entry {
	uint64_t number, bytes;
	struct buf body; /* empty if it is on disk */
};

struct spool {
	char *folder;
	int folder_fd; /* holds the lock that keeps other agents out */
	uint64_t max_bytes;
	struct metrics *metrics;
	uint64_t last_number;
	bool is_disk_failing, is_overflowing;

	pthread_mutex_t lock;
	LIST(struct entry) entries;
	uint64_t bytes, memory_bytes;
};

DEFINE_AUTO(spool, struct spool, spool_free)
DEFINE_AUTO(listing, DIR, closedir)

static char *path_of(const struct spool *spool, uint64_t number)
{
	return xasprintf("%s/%0*" PRIx64 SUFFIX, spool->folder, NUMBER_DIGITS, number);
}

static uint64_t bytes_on_disk(uint64_t size)
{
	return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static void publish_size(struct spool *spool)
{
	metrics_set(spool->metrics, METRIC_SPOOL_WINDOWS, spool->entries.count);
	metrics_set(spool->metrics, METRIC_SPOOL_BYTES, spool->bytes);
}

static void append(struct spool *spool, struct entry entry)
{
	*LIST_ADD(&spool->entries) = entry;
	spool->bytes += entry.bytes;
	spool->memory_bytes += entry.body.size;
	publish_size(spool);
}

static void forget(struct spool *spool, struct entry *entry)
{
	spool->bytes -= entry->bytes;
	spool->memory_bytes -= entry->body.size;
	buf_clear(&entry->body);
	memmove(entry, entry + 1,
		(spool->entries.items + --spool->entries.count - entry) * sizeof(*entry));
	publish_size(spool);
}

static void erase(struct spool *spool, struct entry *entry)
{
	AUTO_FREE char *path = entry->body.size ? NULL : path_of(spool, entry->number);

	if (path)
		unlink(path);
	forget(spool, entry);
}

/* The newest stays whatever its size. */
static void make_room(struct spool *spool)
{
	size_t before = spool->entries.count;

	while (spool->entries.count > 1 && spool->bytes > spool->max_bytes)
		erase(spool, spool->entries.items);
	for (size_t i = 0;
	     i + 1 < spool->entries.count && spool->memory_bytes > AGENT_MEMORY_SPOOL_BYTES;)
		if (spool->entries.items[i].body.size)
			erase(spool, &spool->entries.items[i]);
		else
			i++;

	size_t dropped = before - spool->entries.count;
	metrics_add(spool->metrics, METRIC_WINDOWS_DROPPED, dropped);
	if (dropped && !spool->is_overflowing)
		log_warn("the spool is full, so the oldest windows are being dropped");
	spool->is_overflowing = dropped || (spool->is_overflowing && before > 1);
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)a)->number, ((const struct entry *)b)->number);
}

static void take_up(struct spool *spool, const char *name)
{
	char *end;
	uint64_t number = strtoull(name, &end, 16);
	struct stat status;

	if (end - name != NUMBER_DIGITS || !number || !text_starts_with(end, SUFFIX))
		return;
	if (text_ends_with(end, ".tmp"))
		unlinkat(spool->folder_fd, name, 0);
	else if (!strcmp(end, SUFFIX) && !fstatat(spool->folder_fd, name, &status, 0))
		append(spool, (struct entry){ number, bytes_on_disk(status.st_size) });
	spool->last_number = MAX(spool->last_number, number);
}

static int open_folder(struct spool *spool, struct error *error)
{
	int err = file_make_dirs(spool->folder, 0700, error);

	if (err)
		return err;
	AUTO(listing) DIR *listing = opendir(spool->folder);
	if (!listing || eaccess(spool->folder, W_OK))
		return error_from_errno(error, "cannot use the spool %s", spool->folder);
	spool->folder_fd = fcntl(dirfd(listing), F_DUPFD_CLOEXEC, 0);
	if (flock(spool->folder_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_set(error, -EBUSY, "another agent is using the spool %s",
				 spool->folder);
	for (struct dirent *file; (file = readdir(listing));)
		take_up(spool, file->d_name);
	mem_sort(spool->entries.items, spool->entries.count, sizeof(struct entry), compare_entries);
	make_room(spool);
	return 0;
}

int spool_open(const char *folder, uint64_t max_bytes, struct metrics *metrics, struct spool **out,
	       struct error *error)
{
	AUTO(spool) struct spool *spool = xcalloc(1, sizeof(*spool));

	*spool = (struct spool){ .folder = folder ? xstrdup(folder) : NULL,
				 .folder_fd = -1,
				 .max_bytes = max_bytes,
				 .metrics = metrics,
				 .lock = PTHREAD_MUTEX_INITIALIZER };
	int err = folder ? open_folder(spool, error) : 0;
	if (!err)
		*out = MOVE(spool);
	return err;
}

void spool_free(struct spool *spool)
{
	if (!spool)
		return;
	LIST_EACH(entry, &spool->entries)
		buf_clear(&entry->body);
	free(spool->entries.items);
	fd_close(&spool->folder_fd);
	free(spool->folder);
	free(spool);
}

static bool write_file(struct spool *spool, uint64_t number, const struct buf *window)
{
	AUTO_FREE char *path = path_of(spool, number);
	AUTO_CLEAR(buf) struct buf file = {};
	struct error error;

	buf_add_text(&file, MAGIC);
	buf_add_u32(&file, VERSION);
	buf_add_u64(&file, hash_bytes(window->data, window->size, 0));
	buf_add(&file, window->data, window->size);
	int err = file_replace(path, file.data, file.size, 0600, &error);
	if (err && !spool->is_disk_failing)
		log_warn("%s; unsent windows stay in memory meanwhile", error.text);
	spool->is_disk_failing = err;
	return !err;
}

void spool_add(struct spool *spool, const struct buf *window)
{
	struct entry entry = { ++spool->last_number, window->size };

	if (spool->folder && write_file(spool, entry.number, window))
		entry.bytes = bytes_on_disk(HEADER_BYTES + window->size);
	else
		entry.body = (struct buf){ xmemdup(window->data, window->size), window->size,
					   window->size };
	pthread_mutex_lock(&spool->lock);
	append(spool, entry);
	make_room(spool);
	pthread_mutex_unlock(&spool->lock);
}

/* -EPROTONOSUPPORT for a later version. */
static int read_file(const char *path, struct buf *out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf file = {};
	int err = file_read(path, HEADER_BYTES + LIMIT_WINDOW_BYTES, &file, error);

	if (err)
		return err;

	struct cursor in = cursor_new(file.data, file.size);
	const void *magic = cursor_bytes(&in, strlen(MAGIC));
	uint32_t version = cursor_u32(&in);
	uint64_t hash = cursor_u64(&in);
	bool is_ours = !in.failed && !memcmp(magic, MAGIC, strlen(MAGIC));
	if (is_ours && version > VERSION)
		return error_set(error, -EPROTONOSUPPORT, "%s is from a later agent", path);
	if (!is_ours || hash != hash_bytes(in.at, cursor_left(&in), 0))
		return error_set(error, -EBADMSG, "%s is damaged", path);
	buf_add(out, in.at, cursor_left(&in));
	return 0;
}

/* Takes the entry out of the spool if it cannot be read. */
static bool read_entry(struct spool *spool, struct entry *entry, struct buf *out)
{
	struct error error;

	if (entry->body.size) {
		buf_add(out, entry->body.data, entry->body.size);
		return true;
	}

	AUTO_FREE char *path = path_of(spool, entry->number);
	int err = read_file(path, out, &error);
	if (err == -EBADMSG || err == -EFBIG || err == -ENOENT) {
		log_warn("dropped a window: %s", error.text);
		metrics_add(spool->metrics, METRIC_WINDOWS_DROPPED, 1);
		erase(spool, entry);
	} else if (err) {
		log_warn("left a window in the spool: %s", error.text);
		forget(spool, entry);
	}
	return !err;
}

uint64_t spool_read(struct spool *spool, size_t position, struct buf *out)
{
	uint64_t number = 0;

	out->size = 0;
	pthread_mutex_lock(&spool->lock);
	while (!number && spool->entries.count) {
		struct entry *entry = &spool->entries.items[position % spool->entries.count];

		if (read_entry(spool, entry, out))
			number = entry->number;
	}
	pthread_mutex_unlock(&spool->lock);
	return number;
}

void spool_remove(struct spool *spool, uint64_t number)
{
	pthread_mutex_lock(&spool->lock);
	LIST_EACH(entry, &spool->entries) {
		if (entry->number != number)
			continue;
		erase(spool, entry);
		break;
	}
	pthread_mutex_unlock(&spool->lock);
}

size_t spool_count(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	size_t count = spool->entries.count;
	pthread_mutex_unlock(&spool->lock);
	return count;
}

size_t spool_count_in_memory(struct spool *spool)
{
	size_t count = 0;

	pthread_mutex_lock(&spool->lock);
	LIST_EACH(entry, &spool->entries)
		count += entry->body.size != 0;
	pthread_mutex_unlock(&spool->lock);
	return count;
}
