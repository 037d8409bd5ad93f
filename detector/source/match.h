/* Decides which function of the old revision became which of the new. */
#pragma once

#include "detector/source/file_cache.h"

/* A function that its own file does not hold unchanged on the other side. */
struct candidate {
	const char *name; /* qualified in full */
	const char *path;
	uint32_t file_pair; /* the same for a file's old and new version, also across a rename */
	const struct source_file *file;
	const struct file_piece *piece;
	const struct definition *definition;
	struct candidate *partner;
	uint32_t *shingles; /* for similarity, made on demand */
};

struct candidate_list {
	struct candidate *items;
	size_t count, capacity;
};

/* Sets partner on both sides; it stays NULL for what was added or removed. */
void match_candidates(struct candidate_list *before, struct candidate_list *after);
