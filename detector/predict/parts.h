/*
 * A corpus divided by time into the rows to learn from, those that choose settings and thresholds,
 * and those that are only ever measured on.
 */
#pragma once

#include "detector/dataset/time_split.h"
#include "detector/predict/corpus.h"

enum part_name { TRAIN, VALIDATION, TEST, PART_COUNT };

/* In order of time. Its releases are numbered from 0, in that order. */
struct part {
	struct example *items;
	size_t count, capacity;
	size_t regressions, releases, releases_with_regressions;
};

/* What has been learned from. All zeros is nothing. */
struct memory {
	int64_t end;	     /* just after its latest row */
	LIST(uint64_t) keys; /* hashes of its releases and commits */
	struct idmap index;
};

void memory_add(struct memory *memory, uint64_t key);
void memory_clear(struct memory *memory);

struct parts {
	struct part parts[PART_COUNT];
	size_t omitted[OMISSION_COUNT];
};

struct parts_request {
	struct split_request test;
	struct split_request validation; /* a fraction is of the rows before the test part */
};

/*
 * No release or commit is in two parts. What is held out is not in `learned`, and is later than all
 * of that. The training part is added to `learned`. The examples point into the corpus.
 */
struct parts parts_divide(const struct corpus *corpus, const struct parts_request *request,
			  struct memory *learned);
void parts_clear(struct parts *parts);
const char *part_name(enum part_name name);
