/*
 * Confidence sequences: intervals that hold at every count at once, so that whoever watches them
 * may stop at any time and for any reason.
 */
#pragma once

#include <stddef.h>

/* Unbounded ends are infinite. */
struct interval {
	double low, high;
};

/*
 * For the point about which the values are symmetric, whatever their spread, tails and dependence
 * in size. The differences within pairs that ran in random order are such values. They should be
 * relative changes. The chance that it ever misses is at most error_rate, half on each side.
 *
 * Lopsided values have no such point. Then low may come out above high: one is a bound on their
 * median, the other on their mean.
 */
struct interval sequence_centre(const double *values, size_t count, double error_rate);
/* Likewise for the median of independent values of any distribution and size. */
struct interval sequence_median(const double *values, size_t count, double error_rate);
/*
 * Student's interval for the mean. It needs far fewer values, but they must be roughly normal, and
 * it may be looked at only once.
 */
struct interval student_interval(const double *values, size_t count, double error_rate);
