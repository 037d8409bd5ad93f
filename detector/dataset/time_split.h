/*
 * Where the training rows end and the test rows begin. It is always a time, and a release's rows
 * share theirs, so no release is on both sides.
 */
#pragma once

#include "base/settings.h"

struct split_request {
	bool is_time;
	int64_t time;
	double fraction; /* of the rows that are for training */
};

/* struct split_request: a number up to 1 or a percentage is a fraction, all else a time. */
setting_parser parse_split;

struct time_count {
	int64_t time;
	uint64_t rows;
};

/* How many rows have each time. All zeros is empty; free the items. */
struct time_counts {
	struct time_count *items;
	size_t count, capacity;
};

/* Times must come in order. */
void time_counts_add(struct time_counts *counts, int64_t time);
/*
 * The earliest time of a test row, or INT64_MAX if there are none. A fraction is met as nearly as
 * it can be without leaving a side empty, unless it is 0 or 1 or all rows have one time.
 */
int64_t split_time(const struct split_request *request, const struct time_counts *counts);
