#include "agent/process/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

#define PROC_PATH_SIZE 80

int mapped_file_open_root(pid_t tid)
{
	char path[PROC_PATH_SIZE] = "/";

	if (tid)
		snprintf(path, sizeof(path), "/proc/%d/root", tid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int mapped_file_find_in(int root, const char *path, int flags, struct stat *status)
{
	/* Keeps ".." and absolute links inside that root. */
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd = root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	if (fd >= 0 && !fstat(fd, status) && S_ISREG(status->st_mode))
		return fd;
	fd_close(&fd);
	return -ENOENT;
}

static int find_in_root(pid_t tid, const char *path)
{
	AUTO_CLOSE int root = mapped_file_open_root(tid);
	struct stat status;

	return mapped_file_find_in(root, path, 0, &status);
}

static int find_by_address(const struct mapped_file *file)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, file->tid,
		 file->start, file->end);
	return open(path, O_PATH | O_CLOEXEC);
}

/*
 * Closes fd unless it is that file. On overlayfs and btrfs a mapping's device is not the one that
 * stat reports, and overlayfs may put a layer's number into the inode's high bits.
 */
static bool keep_if_same(int *fd, const struct mapped_file *file, struct stat *status)
{
	if (*fd >= 0 && !fstat(*fd, status) && S_ISREG(status->st_mode) &&
	    (uint32_t)status->st_ino == (uint32_t)file->inode)
		return true;
	fd_close(fd);
	return false;
}

int mapped_file_find(const struct mapped_file *file, struct stat *status)
{
	/* Events give a path from the process's root, /proc/PID/maps one from the agent's. */
	const pid_t roots[] = { file->tid, file->parent, 0 };
	int fd = find_by_address(file);

	for (size_t i = 0; !keep_if_same(&fd, file, status); i++) {
		if (i == ARRAY_SIZE(roots))
			return -ENOENT;
		fd = find_in_root(roots[i], file->path);
	}
	return fd;
}

int mapped_file_open(int found)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", found);
	/* Without O_NONBLOCK, a lease on the file would hold the agent up. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int mapped_file_open_path(pid_t tid, const char *path)
{
	AUTO_CLOSE int found = find_in_root(tid, path);

	return found < 0 ? found : mapped_file_open(found);
}
