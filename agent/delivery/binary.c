#include "agent/delivery/binary.h"

#include <fcntl.h>
#include <limits.h>

#include "base/clock.h"
#include "base/file.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* Both roots, since a container's debug files may be installed in it or on its host. */
static int open_if_same_build(const struct image *image, pid_t tid, const char *path)
{
	const pid_t roots[] = { tid, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		int fd = mapped_file_open_path(roots[i], path);
		char build_id[BUILD_ID_TEXT_SIZE];
		struct stat status;

		if (fd >= 0 && !fstat(fd, &status) && status.st_ino != image->version.inode &&
		    !build_id_read(fd, build_id, NULL) && !strcmp(build_id, image->build_id))
			return fd;
		fd_close(&fd);
	}
	return -1;
}

/* The places in which gdb looks. */
static int open_debug_file(struct image *image, pid_t tid)
{
	static const char *const around_folder[][2] = { { "", "" },
							{ "", "/.debug" },
							{ DEBUG_ROOT, "" } };
	const struct elf_range *section = &image->layout.debug_link;
	AUTO_FREE char *by_id = xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", image->build_id,
					  image->build_id + 2);
	int folder_length = (int)((strrchr(image->path, '/') ?: image->path) - image->path);
	int fd = open_if_same_build(image, tid, by_id);
	char link[NAME_MAX + 1] = "";

	image_read(image, section->offset, link, MIN(section->size, NAME_MAX));
	for (size_t i = 0; fd < 0 && *link && !strchr(link, '/') && i < ARRAY_SIZE(around_folder);
	     i++) {
		AUTO_FREE char *path = xasprintf("%s%.*s%s/%s", around_folder[i][0], folder_length,
						 image->path, around_folder[i][1], link);

		fd = open_if_same_build(image, tid, path);
	}
	return fd;
}

struct binary *binary_open(const struct mapping *mapping, struct task task)
{
	struct image *image = mapping->image;
	int fd = image_reach(image, task, mapping->start, mapping->end) ?
			 fcntl(image->fd, F_DUPFD_CLOEXEC, 0) :
			 -1;

	if (fd < 0)
		return NULL;

	struct binary *binary = xcalloc(1, sizeof(*binary));
	*binary = (struct binary){ .path = xstrdup(image->path),
				   .fd = fd,
				   .debug_fd = open_debug_file(image, task_live_thread(task)),
				   .offered_ns = clock_monotonic_ns() };
	memcpy(binary->build_id, image->build_id, sizeof(binary->build_id));
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	fd_close(&binary->fd);
	fd_close(&binary->debug_fd);
	free(binary->path);
	free(binary);
}
