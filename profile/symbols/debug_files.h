/* Finds the files that hold what was stripped from a binary. */
#pragma once

#include "profile/symbols/elf_file.h"

struct debug_search {
	const char *debug_dir; /* NULL for none */
	/* Where the binary lies. NULL for an upload, whose links must not choose what is opened. */
	const char *path;
	bool use_debuginfod; /* at the servers that DEBUGINFOD_URLS names */
};

/* Each returns a descriptor of a regular file that belongs to the same build, or -1. */

/* binary may be NULL if only its build id is known. */
int debug_file_open(const struct debug_search *search, const char *build_id,
		    const struct elf_file *binary);
/* What dwz moved out of several debug files, which `file` names in .gnu_debugaltlink. */
int debug_file_open_shared(const struct debug_search *search, const struct elf_file *file);
int debug_file_open_binary(const struct debug_search *search, const char *build_id);

/* Appends the small ELF file that MiniDebugInfo keeps inside a binary. False if it has none. */
bool debug_file_unpack_mini(const struct elf_file *binary, struct buf *out);
/* DEBUG_DIR/.build-id/ab/cdef.debug, for the caller to free. */
char *debug_file_path(const char *debug_dir, const char *build_id);
