/*
 * How large is the step in a noisy series, and could it be chance?
 *
 * value = level of the segment + size * x + wander + white noise
 *
 * Wander is a stationary AR(1) process that points at the same time share. How strong and how slow
 * it is decides everything: without it the best estimate is the difference of two means; where it
 * dominates, as under a daily cycle, only the jump between neighbouring points, or the gap between
 * points of the same time, says anything. Neither is known, so the step is fitted by generalised
 * least squares under each of a grid of noise models, with a Kalman filter, in linear time. The
 * answers are averaged by how well each model explains the rest of the series (its restricted
 * likelihood) and by a prior, which similar series can teach.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define STEP_MODELS 20

struct step_point {
	double time; /* in steps of the series */
	double value;
	double weight; /* inversely proportional to its white noise's variance; about 1 */
	double x;      /* 0 before the step, 1 after it */
	/* Each segment has its own level. Those without a step only tell about the noise. */
	unsigned segment;
};

struct step_fit {
	double df;
	struct step_model_fit {
		double size;
		double unit_variance; /* of size, for noise of variance 1 */
		double residual;      /* the sum of squares */
		double log_determinant;
	} models[STEP_MODELS];
};

/* points are ordered by segment, then time. False if they are too few or lack a side. */
bool step_fit(const struct step_point *points, size_t count, struct step_fit *fit);
/* The variance of the noise that the past does not predict, under the likeliest model. */
double step_fit_noise(const struct step_fit *fit);

struct step_prior {
	double models[STEP_MODELS];
};

/* What to assume of a series about which nothing else is known. */
struct step_prior step_prior_default(void);
/* The mix of noise models in these similar series, with room left for an exception. */
struct step_prior step_prior_learn(const struct step_fit *fits, size_t count);

/* What is known about the noise from outside the series. Zero means nothing. */
struct step_noise {
	double typical; /* the variance that similar series have */
	double floor;	/* the least it can be, as counting sets it */
	double of_size; /* further variance of the size, from causes that time does not average out
			 */
};

struct step_estimate {
	double size, deviation;
	double doubt; /* the probability that the true size has the other sign */
};

struct step_estimate step_estimate(const struct step_fit *fit, const struct step_prior *prior,
				   const struct step_noise *noise);
