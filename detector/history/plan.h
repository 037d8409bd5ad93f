/* The comparisons that the detector makes, as plans from which a design is drawn for a history. */
#pragma once

#include "base/timestamp.h"
#include "detector/history/calendar.h"
#include "detector/shift/design.h"

/* How much of each side a finding rests on. More adds little, and takes in other changes. */
#define FINDING_SPAN_S (3 * DAY_S)

struct plan {
	struct design design; /* without history and cells */
	int64_t from, to;     /* the sides lie in between */
	/* The part that each release plays; NULL if time alone divides the sides. */
	struct design_cell *releases;
	uint32_t before,
		after; /* the two releases compared, or those at a drift's ends, or NO_RELEASE */
};

void plan_clear(struct plan *plan);

/* One release against another, each for at most span_s. */
struct plan plan_releases(const struct calendar *calendar, uint32_t before, uint32_t after,
			  int64_t span_s, int64_t hold_s);
/* The whole service before a time against the whole service after it. */
struct plan plan_shift(const struct calendar *calendar, int64_t time, int64_t hold_s);
/* A steady change over the releases that led up to `to`. False if they are too few or too brief. */
bool plan_drift(const struct calendar *calendar, int64_t to, int64_t span_s, int64_t hold_s,
		struct plan *out);

/* The earliest time that the design looks at. */
int64_t plan_reach(const struct plan *plan, int64_t grain_s);
struct design plan_draw(const struct plan *plan, const struct history *history);
