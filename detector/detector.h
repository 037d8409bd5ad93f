/* One pass of the detector: from new samples to findings, suspects and tuples in the store. */
#pragma once

#include "base/settings.h"
#include "store/store.h"

/* A duration that follows from the store's grain. */
#define DETECTOR_AUTO (-1)
setting_parser parse_seconds_or_auto; /* int64_t */

struct detector_options {
	double min_delta;     /* the smallest change of share worth a finding */
	int64_t warm_up_s;    /* ignored after each deploy */
	int64_t hold_s;	      /* how long a release's change must last */
	int64_t shift_hold_s; /* how long a change must last that no release explains */
	bool retry_sources;   /* tries a repository that failed again, however old the release */
};

/* Fills a struct detector_options. */
extern const struct setting detector_settings[];

/* With every DETECTOR_AUTO worked out. */
struct detector_options detector_options_for(const struct detector_options *options,
					     const struct store *store);

/*
 * Takes the end of each service's newest data as now, and logs the findings that are new or
 * resolved. If the handle has joined a duty, it takes only its share of the services.
 * A service that fails does not hold up the others; the first failure is returned.
 * `stop`, which may be NULL, ends it with -ECANCELED; the next pass does what is left.
 */
int detector_pass(struct store *store, const struct detector_options *options,
		  const _Atomic bool *stop, struct error *error);
/* A pass over the services whose data changed, each with the options of its last pass. */
int detector_catch_up(struct store *store, struct error *error);
