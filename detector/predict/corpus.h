/* A data set in memory: its usable rows as examples, and what was left out. */
#pragma once

#include "base/error.h"
#include "detector/predict/example.h"

/* Why a row is not used, in the order of testing. */
enum omission {
	OMITTED_REPLACED, /* a later row has its id */
	OMITTED_FILTERED,
	OMITTED_UNLABELLED,
	OMITTED_NO_DIFF,
	OMITTED_REMOVED, /* a function that is gone is never flagged */
	/* Such a function gets a label only by becoming hot, so being cold would give it away. */
	OMITTED_COLD_BEFORE,
	OMITTED_NOT_CAUSE, /* a caller that includes the regression, and calls nothing new */
	OMITTED_FALSE_ALARM,
	OMITTED_SEEN_BEFORE, /* a held-out row of a commit or release that was learned from */
	OMISSION_COUNT,
	NOT_OMITTED = OMISSION_COUNT,
};

const char *omission_name(enum omission omission);

struct corpus_row {
	struct example example;	 /* without terms if it is omitted */
	uint64_t id, path;	 /* hashed */
	const uint64_t *commits; /* likewise */
	uint32_t commit_count;
	enum omission omission;
	bool lacks_file_count;
};

/* A release of a service; failing that a commit, or else a timestamp. */
struct corpus_release {
	uint64_t key;
	int64_t time; /* of its earliest row */
	int64_t last_time;
	uint32_t file_count;
};

/* Starts as zeros but for the first three members. */
struct corpus {
	struct strtab *names; /* of the terms */
	unsigned threads;
	bool needs_shapes;

	LIST(struct corpus_row) rows;
	LIST(struct corpus_release) releases;
	bool has_sources, has_production;
	struct idmap release_of_key;
	struct arena arena;
};

/* Adds a file's rows. Each replaces any earlier one with its id, as nightly increments need. */
int corpus_read(struct corpus *corpus, const char *path, struct error *error);
/*
 * After the last file, puts the rows in an order of time that does not depend on the order
 * in which they were read. A release's rows are then together, and have its time.
 */
void corpus_finish(struct corpus *corpus);
void corpus_clear(struct corpus *corpus);
