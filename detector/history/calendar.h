/* Which releases of a service ran when, and which replaced which. */
#pragma once

#include "detector/history/cells.h"

struct calendar {
	struct cell_scope scope;
	int64_t now;		      /* the end of the service's newest data */
	struct release_list releases; /* those that were sampled, in order of first deploy */
	uint32_t *predecessors;	      /* the release that each replaced, or NO_RELEASE */
	struct totals totals;	      /* since the time given to calendar_read_totals */
};

/* Lists the releases. Until the totals are read, each is taken to replace the one before it. */
int calendar_open(struct store *store, const char *service, struct calendar *out,
		  struct error *error);
/* Also works out the predecessors of the releases that were deployed after `from`. */
int calendar_read_totals(struct calendar *calendar, struct store *store, int64_t from,
			 struct error *error);
void calendar_clear(struct calendar *calendar);

static inline const struct release *calendar_release(const struct calendar *calendar,
						     uint32_t number)
{
	return &calendar->releases.items[number];
}

/* NO_RELEASE if name is NULL or was never sampled. */
uint32_t calendar_find(const struct calendar *calendar, const char *name);
/* Whether it had not gone silent by that time. */
bool calendar_is_running_at(const struct calendar *calendar, uint32_t release, int64_t time);

static inline bool calendar_is_running(const struct calendar *calendar, uint32_t release)
{
	return calendar_is_running_at(calendar, release, calendar->now);
}

/* Sets marks[r] to value for the release and for all that descend from it. */
void calendar_mark_lineage(const struct calendar *calendar, uint32_t release, bool value,
			   bool *marks);
/* Whether an older release took over again from this one and all that descend from it. */
bool calendar_was_rolled_back(const struct calendar *calendar, uint32_t release);
/* The release with the most hosts in the last grain before time, or NO_RELEASE. */
uint32_t calendar_leader(const struct calendar *calendar, int64_t time);

struct usage_sums {
	double samples, cpu_s;
	double seconds; /* of wall time in which anything was reported */
};

/* Over the grains that start in [from, to). release may be NO_RELEASE for all. */
struct usage_sums calendar_usage(const struct calendar *calendar, uint32_t release, int64_t from,
				 int64_t to);
