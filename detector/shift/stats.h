/* Distributions and order statistics. */
#pragma once

#include <stddef.h>

/* The z of a two-sided 95% interval. */
#define Z_95 1.959964
/* The median of |N(0, 1)|: a median absolute deviation divided by this estimates a deviation. */
#define NORMAL_MAD 0.674490

/* P(T > t) for Student's t with df degrees of freedom; accurate far into the tail. */
double student_tail(double t, double df);

/* The value below which `fraction` of the values lie. Reorders them; NAN if there are none. */
double quantile(double *values, size_t count, double fraction);

struct weighted {
	double value, weight;
};

/* Reorders the items; NAN if there are none. An even split gives the lower of the two values. */
double weighted_median(struct weighted *items, size_t count);

/*
 * How many deviations apart two Poisson counts are, given their exposures, by the likelihood ratio,
 * which unlike (after - expected) / sqrt(expected) stays honest for small counts. Positive if up.
 */
double poisson_contrast(double before, double before_exposure, double after, double after_exposure);

static inline double square(double x)
{
	return x * x;
}
