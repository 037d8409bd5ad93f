/* A quick search for times at which some function's share of the whole service shifted. */
#pragma once

#include "detector/shift/history.h"

#define SCAN_MAX_TIMES 16

struct scan_query {
	int64_t from, to;
	int64_t earliest; /* shifts before this are known */
	int64_t hold_s;
	double min_change;
};

/* Proposes times, in order, for a contrast to judge. Returns how many. */
size_t scan_for_shifts(const struct history *history, const struct scan_query *query,
		       int64_t times[SCAN_MAX_TIMES]);
