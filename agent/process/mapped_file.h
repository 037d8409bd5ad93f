/*
 * Reaching the files of another process: deleted, replaced, or in another mount namespace. Paths
 * are that process's to choose, so only regular files are ever opened for reading.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* A file as the kernel reported its mapping. */
struct mapped_file {
	const char *path;
	uint64_t inode;
	uint64_t start, end;
	/* A thread, because a process's own /proc entries are empty once its main thread exits. */
	pid_t tid;
	pid_t parent; /* whose root stands in once the process is gone; may be 0 */
};

/* Returns an O_PATH descriptor for that very file, or a negative errno. */
int mapped_file_find(const struct mapped_file *file, struct stat *status);
/* An O_PATH descriptor for the thread's root, or for 0 the agent's. -1 if the thread is gone. */
int mapped_file_open_root(pid_t tid);
/* An O_PATH descriptor for a regular file under such a root. flags may be O_NOFOLLOW. */
int mapped_file_find_in(int root, const char *path, int flags, struct stat *status);
/* Returns a readable descriptor for what was found. */
int mapped_file_open(int found);
/* Opens a regular file for reading, with the thread's root, or for 0 the agent's, as the root. */
int mapped_file_open_path(pid_t tid, const char *path);
