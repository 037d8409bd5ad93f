/* The lines of a unified diff. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "detector/source/side.h"

struct patch_line {
	char mark;	  /* '+', '-', or ' ' for context */
	const char *text; /* inside the diff, without the mark and the line end */
	size_t length;
	uint32_t hunk;
	uint32_t distance; /* in lines to the hunk's nearest changed one; 0 if it is one */
};

struct patch {
	LIST(struct patch_line) lines;
	uint32_t added, removed;
};

/* Takes any text: file and hunk headers are optional, and a line without a mark is context. */
struct patch patch_read(const char *diff);
void patch_clear(struct patch *patch);
/* Appends as much of one version as the patch shows. */
void patch_side(const struct patch *patch, enum side side, struct buf *out);
