/*
 * From a binary, and the debug files that belong to it, to an address table. A damaged file can
 * make the libraries behind this crash or run for ever: call it through profile/symbols/worker.h.
 */
#pragma once

#include "profile/symbols/debug_files.h"

struct binary_source {
	int fd; /* the binary or its debug file; -1 to look for both */
	const char *build_id;
	struct debug_search search;
	bool skip_dwarf;
};

/*
 * -ENOEXEC if the file is no linked ELF file; -ENOENT if none was given and none was found. On
 * success, error is left alone or says why the file's DWARF could not be used.
 */
int binary_read(const struct binary_source *source, struct address_table **out,
		struct error *error);
