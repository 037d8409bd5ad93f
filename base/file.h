/* Whole files: read with a limit, replaced atomically. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

/* Closes a descriptor, unless it is negative, when it leaves scope. */
#define AUTO_CLOSE __attribute__((cleanup(fd_close)))
void fd_close(int *fd);
int fd_write_all(int fd, const void *data, size_t size);

/* Appends the file to out; "-" is standard input. -EFBIG past max_bytes. */
int file_read(const char *path, size_t max_bytes, struct buf *out, struct error *error);
/* Like mkdir -p; mode applies to the last part. */
int file_make_dirs(const char *path, mode_t mode, struct error *error);
/* Like rm -rf, also of folders that are read-only. Follows no link and enters no other mount. */
void file_remove_tree(const char *path);

/*
 * A file that appears under its name whole and synced, or not at all. "-", pipes and devices are
 * written directly. Clearing a draft that was not published removes it.
 */
struct file_draft {
	FILE *stream;
	char *path, *temporary;
};

int file_draft_open(struct file_draft *draft, const char *path, mode_t mode, struct error *error);
int file_draft_publish(struct file_draft *draft, struct error *error);
void file_draft_clear(struct file_draft *draft);
/* A draft, written and published. */
int file_replace(const char *path, const void *data, size_t size, mode_t mode, struct error *error);
