/* A quick search for times at which some function's share shifted while one release ran. */
#pragma once

#include "detector/shift/history.h"

#define SCAN_MAX_TIMES 8

struct scan_query {
	uint32_t release;
	int64_t from, to;
	int64_t earliest; /* shifts before this are known */
	int64_t hold_s;
	double min_change;
};

/* Proposes times, the clearest first, for a contrast to judge. Returns how many. */
size_t scan_for_shifts(const struct history *history, const struct scan_query *query,
		       int64_t times[SCAN_MAX_TIMES]);
