/* Other profilers' files and what is said about them, made ready for collector/ingest.h. */
#pragma once

#include "base/buf.h"
#include "base/settings.h"
#include "collector/ingest.h"

struct import_options {
	struct ingest_labels labels;
	double hz;	 /* where the file states no rate; 0 if not given */
	int64_t unit_ns; /* of the counts of folded stacks, if they are times; 0 for samples */
};

/* Fills a struct import_options. */
extern const struct setting import_settings[];
/* The table's checks, for values that come from elsewhere. */
int import_check_start(int64_t start, struct error *error);
int import_check_hz(double hz, struct error *error);
int import_set_duration(double seconds, int64_t *out, struct error *error);

/*
 * format_read, and a check that service, release and host are known; every error is the file's or
 * the options' fault. The profile may have no samples. is_rate_assumed may be NULL.
 */
int import_read(const struct buf *bytes, size_t max_bytes, const struct import_options *options,
		struct profile **out, bool *is_rate_assumed, struct error *error);
