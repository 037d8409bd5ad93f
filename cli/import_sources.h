/* What `stackshift import` is to read: files from its arguments, or the rows of a manifest. */
#pragma once

#include "collector/import.h"

struct import_source {
	const char *path;
	size_t line; /* in the manifest; 0 for an argument */
	struct import_options options;
};

struct import_sources {
	struct import_source *items;
	size_t count, capacity;
	struct strtab texts;
};

/* Appends every row, or fails naming the first bad cell. defaults stands in for empty cells. */
int import_sources_read_manifest(struct import_sources *sources, const char *path,
				 const struct import_options *defaults, struct error *error);
void import_sources_clear(struct import_sources *sources);
