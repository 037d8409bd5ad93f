#include "base/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define READ_BYTES 65536

void fd_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

int fd_write_all(int fd, const void *data, size_t size)
{
	for (const char *at = data; size;) {
		ssize_t written = write(fd, at, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return -errno;
		at += written;
		size -= (size_t)written;
	}
	return 0;
}

static int too_large(const char *path, size_t max_bytes, struct error *error)
{
	return error_set(error, -EFBIG, "%s is larger than the limit of %zu bytes", path,
			 max_bytes);
}

int file_read(const char *path, size_t max_bytes, struct buf *out, struct error *error)
{
	AUTO_CLOSE int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) :
						dup(STDIN_FILENO);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return error_from_errno(error, "cannot read %s", path);
	if (S_ISREG(status.st_mode) && (size_t)status.st_size > max_bytes)
		return too_large(path, max_bytes, error);

	for (size_t start = out->size; out->size - start <= max_bytes;) {
		ssize_t got = read(fd, buf_reserve(out, READ_BYTES), READ_BYTES);

		if (got < 0 && errno != EINTR)
			return error_from_errno(error, "cannot read %s", path);
		if (!got)
			return 0;
		out->size += (size_t)MAX(got, 0);
	}
	return too_large(path, max_bytes, error);
}

int file_make_dirs(const char *path, mode_t mode, struct error *error)
{
	AUTO_FREE char *partial = xstrdup(path);
	struct stat status;

	for (char *at = partial; *at; at++) {
		if (at == partial || *at != '/' || !at[strspn(at, "/")])
			continue;
		*at = 0;
		mkdir(partial, 0755); /* A failure here shows in the last mkdir. */
		*at = '/';
	}
	if ((mkdir(path, mode) && errno != EEXIST) || stat(path, &status))
		return error_from_errno(error, "cannot create the folder %s", path);
	if (!S_ISDIR(status.st_mode))
		return error_set(error, -ENOTDIR, "%s is a file, not a folder", path);
	return 0;
}

static int open_draft_fd(struct file_draft *draft, const char *path, mode_t mode)
{
	struct stat status;

	if (!strcmp(path, "-"))
		return dup(STDOUT_FILENO);
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return open(path, O_WRONLY | O_CLOEXEC);

	/* Renaming onto a symbolic link would replace the link, not the file. */
	char *target = realpath(path, NULL);
	if (target) {
		free(draft->path);
		draft->path = target;
	}
	AUTO_FREE char *temporary = xasprintf("%s.%d-%" PRIx64 ".tmp", draft->path, gettid(),
					      clock_monotonic_ns());
	int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd >= 0)
		draft->temporary = MOVE(temporary);
	return fd;
}

int file_draft_open(struct file_draft *draft, const char *path, mode_t mode, struct error *error)
{
	*draft = (struct file_draft){ .path = xstrdup(path) };

	int fd = open_draft_fd(draft, path, mode);
	draft->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (draft->stream)
		return 0;

	int err = error_from_errno(error, "cannot write %s", path);
	fd_close(&fd);
	file_draft_clear(draft);
	return err;
}

/* A rename is durable only once its folder is. */
static void sync_parent(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_CLOSE int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		fsync(fd);
}

int file_draft_publish(struct file_draft *draft, struct error *error)
{
	if (fflush(draft->stream) || ferror(draft->stream))
		return error_from_errno(error, "cannot write %s", draft->path);
	if (!draft->temporary)
		return 0;
	if (fsync(fileno(draft->stream)) || rename(draft->temporary, draft->path))
		return error_from_errno(error, "cannot write %s", draft->path);
	free(MOVE(draft->temporary));
	sync_parent(draft->path);
	return 0;
}

void file_draft_clear(struct file_draft *draft)
{
	if (draft->stream)
		fclose(draft->stream);
	if (draft->temporary)
		unlink(draft->temporary);
	free(draft->temporary);
	free(draft->path);
	*draft = (struct file_draft){};
}

int file_replace(const char *path, const void *data, size_t size, mode_t mode, struct error *error)
{
	AUTO_CLEAR(file_draft) struct file_draft draft = {};
	int err = file_draft_open(&draft, path, mode, error);

	if (err)
		return err;
	if (size && fwrite(data, size, 1, draft.stream) != 1)
		return error_from_errno(error, "cannot write %s", path);
	return file_draft_publish(&draft, error);
}

static int open_up(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	if ((kind == FTW_D || kind == FTW_DNR) && (status->st_mode & S_IRWXU) != S_IRWXU)
		chmod(path, S_IRWXU);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	remove(path);
	return 0;
}

void file_remove_tree(const char *path)
{
	const int open_folders = 16;

	nftw(path, open_up, open_folders, FTW_PHYS | FTW_MOUNT);
	nftw(path, remove_entry, open_folders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
