/* Decides which comparisons, scans and tuples of a service are due, and runs them. */
#pragma once

#include "detector/analysis.h"
#include "detector/progress.h"

struct schedule {
	struct analysis *analysis;
	struct progress *progress;
	const _Atomic bool *stop; /* may be NULL; ends the work with -ECANCELED */
	bool starts_over;	  /* the options ask for more than has been looked for */
	bool is_revised;	  /* the service changed, although no time was added: names, say */
};

/* Whether work done under the old options does not answer for the new. */
bool schedule_options_ask_more(const struct detector_options *old,
			       const struct detector_options *new);

/* These three run in this order. The first reads the calendar's totals. */
int schedule_prepare(struct schedule *schedule, struct error *error);
int schedule_find(struct schedule *schedule, struct error *error);
int schedule_label(struct schedule *schedule, struct error *error);
