/* Quick looks at one run of points, in time order: where it might shift, and its spikes. */
#pragma once

#include "detector/shift/step.h"

/* The longest run that counts as a spike. */
#define SPIKE_POINTS 3

/* The white noise's deviation at weight 1, from the differences between neighbours. */
double split_noise(const struct step_point *points, size_t count);
/* Pulls each spike in to the running median, the more the higher it is. Steps stay as they are. */
void split_clip_spikes(struct step_point *points, size_t count, double deviation);

struct split {
	size_t at;    /* the first point after the shift; 0 if there is none */
	double size;  /* the mean after, less the mean before */
	double score; /* roughly in deviations */
};

/*
 * The split into two levels that fits best, scored as if the noise were white with this deviation.
 */
struct split split_by_means(const struct step_point *points, size_t count, size_t min_side,
			    double deviation);
/*
 * The likelier of that split, scored against the autocorrelation that remains, and the sharpest
 * jump, scored against the series' other jumps. The second sees a step on top of a cycle.
 */
struct split split_find(const struct step_point *points, size_t count, size_t min_side,
			double min_deviation);
/* The weighted mean of the values. */
double split_mean(const struct step_point *points, size_t count);
