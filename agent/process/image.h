/*
 * The binaries that processes map. An image is read with pread through a small cache of pages and
 * never mapped, so its size costs no memory and a file that shrinks cannot crash the agent. Its
 * descriptor is closed when idle and found again through whichever process needs it next.
 */
#pragma once

#include <uthash.h>

#include "agent/process/claim.h"
#include "agent/process/elf_layout.h"
#include "agent/process/mapped_file.h"
#include "agent/process/task.h"
#include "profile/symbols/build_id.h"

/* A file with the same values is the same file, unchanged. */
struct file_version {
	uint64_t device, inode, size;
	struct timespec changed;
};

/* Like an entry of .eh_frame_hdr's table: both are relative to fde_table.base. */
struct fde_entry {
	int32_t function, fde;
};

/* Where to search for a function's unwind instructions. agent/unwind/eh_frame.c fills it. */
struct fde_table {
	bool is_ready;
	uint64_t base, count;
	uint64_t address;	 /* of the file's own table */
	struct fde_entry *built; /* instead, for a file that has none */
};

/* Which language runtime a binary is, if any. agent/runtime/ fills it. */
struct runtime_build {
	bool is_examined;
	const struct runtime *runtime;
	const void *layout;	    /* the runtime's own; NULL for a version that it cannot read */
	uint64_t interpreter_start; /* a file offset */
	bool has_v8_builtins;
};

struct image {
	struct file_version version;
	uint32_t serial; /* never reused, so caches can outlive the image */
	char *path;
	char build_id[BUILD_ID_TEXT_SIZE];
	struct elf_layout layout;
	struct claim go, package;
	struct fde_table fdes;
	struct runtime_build build;
	/* Its number in the window that has this serial. */
	uint32_t window_serial, window_module;

	struct images *owner;
	int fd;
	bool was_read;
	int64_t read_ns;
	size_t references;
	UT_hash_handle hh;
};

struct images;

struct images *images_new(void);
void images_free(struct images *images);
DEFINE_AUTO(images, struct images, images_free)

/* A reference to the file's image, or NULL if it cannot be reached or is no usable ELF file. */
struct image *images_get(struct images *images, const struct mapped_file *file);
/* Closes idle descriptors and forgets the oldest unused images. Returns how many are left. */
size_t images_sweep(struct images *images, int64_t now_ns);

/* Both accept NULL. */
struct image *image_hold(struct image *image);
void image_release(struct image *image);

/* Makes sure that image->fd is open, with the help of a thread that maps it from start to end. */
bool image_reach(struct image *image, struct task task, uint64_t start, uint64_t end);
/* Returns how many bytes there were. */
size_t image_read(struct image *image, uint64_t offset, void *out, size_t size);
/* The same by an address in the file's tables. False unless all the bytes are there. */
bool image_read_address(struct image *image, uint64_t address, void *out, size_t size);
