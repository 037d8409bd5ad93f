#include "agent/delivery/folder.h"

#include <inttypes.h>
#include <sys/sendfile.h>

#include "agent/limits.h"
#include "base/file.h"
#include "base/log.h"
#include "schema/wire.h"

#define COPY_CHUNK_BYTES (1 << 30)

struct folder {
	struct destination destination;
	char *path, *binaries_path;
	struct metrics *metrics;
	bool has_lost_window;
	LIST(struct binary *) held; /* still at their paths, so not copied yet */
};

static bool is_at_its_path(const struct binary *binary)
{
	struct stat held, named;

	return !fstat(binary->fd, &held) && !stat(binary->path, &named) &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static int copy_binary(const struct folder *folder, const struct binary *binary,
		       struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder->binaries_path, binary->build_id);
	AUTO_CLEAR(file_draft) struct file_draft draft = {};
	ssize_t copied;
	off_t at = 0;

	int err = file_draft_open(&draft, path, 0600, error);
	if (err)
		return err;
	while ((copied = sendfile(fileno(draft.stream), binary->fd, &at, COPY_CHUNK_BYTES)) > 0)
		continue;
	return copied ? error_from_errno(error, "cannot copy %s", binary->path) :
			file_draft_publish(&draft, error);
}

/* Copies those that a reader would not find, and stops holding all but the newest `keep`. */
static void check_held(struct folder *folder, size_t keep)
{
	size_t kept = 0;

	for (size_t i = 0; i < folder->held.count; i++) {
		struct binary *binary = folder->held.items[i];
		bool is_there = is_at_its_path(binary);
		struct error error;

		if (!is_there && copy_binary(folder, binary, &error))
			log_warn("%s", error.text);
		if (is_there && folder->held.count - i <= keep)
			folder->held.items[kept++] = binary;
		else
			binary_free(binary);
	}
	folder->held.count = kept;
}

static void add_binary(struct destination *destination, struct binary *binary)
{
	struct folder *folder = (struct folder *)destination;

	*LIST_ADD(&folder->held) = binary;
	if (folder->held.count > AGENT_MAX_WAITING_BINARIES)
		check_held(folder, AGENT_MAX_WAITING_BINARIES / 2);
}

static void add_window(struct destination *destination, const struct buf *window)
{
	struct folder *folder = (struct folder *)destination;
	AUTO_FREE char *path = xasprintf("%s/%" PRId64 WIRE_FOLDER_WINDOW_SUFFIX, folder->path,
					 clock_read_ns(CLOCK_REALTIME));
	struct error error;

	check_held(folder, AGENT_MAX_WAITING_BINARIES);
	int err = file_replace(path, window->data, window->size, 0600, &error);
	metrics_add(folder->metrics, err ? METRIC_WINDOWS_DROPPED : METRIC_WINDOWS_SENT, 1);
	if (err)
		folder->has_lost_window = log_fail(true, "dropped a window: %s", error.text);
}

static bool close_folder(struct destination *destination)
{
	AUTO_FREE struct folder *folder = (struct folder *)destination;

	check_held(folder, 0);
	free(folder->held.items);
	free(folder->binaries_path);
	free(folder->path);
	return !folder->has_lost_window;
}

int folder_open(const char *path, struct metrics *metrics, struct destination **out,
		struct error *error)
{
	AUTO_FREE char *binaries_path = xasprintf("%s/" WIRE_FOLDER_BINARIES, path);
	int err = file_make_dirs(path, 0700, error) ?: file_make_dirs(binaries_path, 0700, error);

	if (err)
		return err;

	struct folder *folder = xcalloc(1, sizeof(*folder));
	*folder = (struct folder){ { add_binary, add_window, close_folder },
				   xstrdup(path),
				   MOVE(binaries_path),
				   metrics };
	*out = &folder->destination;
	return 0;
}
