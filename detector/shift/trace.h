/*
 * One subject's series under a design, ready for step.h.
 *
 * A value is log(share + offset), where the share is corrected for the hosts' habits and for the
 * bulk's move. The logarithm suits noise and changes that multiply; the offset, worth a few
 * samples, turns it linear for rare functions. Each side ends at the nearest other shift of this
 * series, so that what a setting or another release did is not charged to this change.
 */
#pragma once

#include "detector/shift/pairing.h"
#include "detector/shift/step.h"
#include "detector/shift/yardstick.h"

#define OFFSET_SAMPLES 10.0

struct observation {
	const struct history_cell *cell;
	enum role given_role; /* by the design */
	enum role role;	      /* ROLE_HISTORY once it is cut off from its side */
	double count;
	double exposure; /* samples, corrected */
	struct step_point point;
};

struct trace {
	const struct design *design;
	LIST(struct observation) observations; /* by time */
	int64_t period_s;		       /* of the cycle that was removed, or 0 */
	double offset;
	double unit_samples;   /* of a point with weight 1 */
	double counting_noise; /* the variance that counting alone gives such a point */
	struct pairing_doubt host_doubt;

	int64_t from, to; /* where the sides were cut; INT64_MIN and INT64_MAX if they were not */
	double cut_sizes[2]; /* of the shifts at from and at to */
};

/* design may differ from the pairing's in extent. */
void trace_build(struct trace *trace, const struct design *design, struct pairing *pairing,
		 const struct subject *subject, const struct yardstick *yardstick);
/*
 * Sets each point against the same time a period earlier, and drops those that have no such point.
 */
void trace_remove_cycle(struct trace *trace, int64_t period_s);
void trace_clear(struct trace *trace);
/* False if a side is empty. */
bool trace_fit(const struct trace *trace, struct step_fit *fit);

struct trace_side {
	size_t points, steps; /* cells, and the grains that they lie in */
	int64_t start, end;
	double count, samples, exposure;
	double mean; /* of the values */
	double cv;   /* standard deviation over mean of the share in each grain; NAN if undefined */
};

struct trace_side trace_side(const struct trace *trace, enum role role);
/* Copies the points that have this role and returns their number. out has room for all. */
size_t trace_points(const struct trace *trace, enum role role, struct step_point *out);
