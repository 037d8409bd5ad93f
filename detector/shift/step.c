#include "detector/shift/step.h"

#include <float.h>
#include <math.h>

#include "base/mem.h"
#include "detector/shift/stats.h"

/* memory: the wander's correlation over one step. strength: its variance over the white noise's. */
static const struct noise_model {
	double memory, strength;
} noise_models[STEP_MODELS] = {
	{ 0, 0 },	{ 0, 1 },      { 0, 10 },     { 0.6, 0.5 },   { 0.6, 2 },
	{ 0.6, 10 },	{ 0.85, 0.2 }, { 0.85, 1 },   { 0.85, 5 },    { 0.85, 30 },
	{ 0.97, 0.1 },	{ 0.97, 0.5 }, { 0.97, 3 },   { 0.97, 20 },   { 0.97, 200 },
	{ 0.997, 0.3 }, { 0.997, 3 },  { 0.997, 30 }, { 0.997, 300 }, { 0.997, 3000 },
};

/*
 * A short series leaves its own variance uncertain, and borrows from similar ones: the prior is a
 * mixture of inverse chi-squares, whose vague parts let a much noisier series speak for itself.
 */
static const struct variance_prior {
	double weight, df, scale;
} variance_priors[] = { { 0.70, 16, 1 }, { 0.25, 4, 1.5 }, { 0.05, 1, 4 } };

#define COMPONENTS (STEP_MODELS * ARRAY_SIZE(variance_priors))
#define LEARNING_ROUNDS 30

/* The Kalman filter's state, with the models side by side so that its loop is vectorised. */
struct filter {
	double variance[STEP_MODELS];
	/* The wander predicted in the values, in the constant regressor and in x. */
	double y[STEP_MODELS], one[STEP_MODELS], x[STEP_MODELS];
	/* Products of what the prediction left, over its variance. */
	double oo[STEP_MODELS], ox[STEP_MODELS], oy[STEP_MODELS];
	double xx[STEP_MODELS], xy[STEP_MODELS], yy[STEP_MODELS];
	double determinant[STEP_MODELS], log_determinant[STEP_MODELS];
	double memory[STEP_MODELS], renewal[STEP_MODELS], gap;
};

static void filter_set_gap(struct filter *filter, double gap)
{
	if (gap == filter->gap)
		return;
	filter->gap = gap;
	for (int m = 0; m < STEP_MODELS; m++) {
		double memory = noise_models[m].memory;

		filter->memory[m] = gap == 0 ? 1 : gap == 1 ? memory : pow(memory, gap);
		filter->renewal[m] = noise_models[m].strength * (1 - square(filter->memory[m]));
	}
}

static void filter_add(struct filter *restrict f, double value, double x, double weight)
{
	double white = 1 / weight;

	for (int m = 0; m < STEP_MODELS; m++) {
		double memory = f->memory[m];
		double variance = memory * memory * f->variance[m] + f->renewal[m];
		double precision = 1 / (variance + white), gain = variance * precision;
		double left_y = value - memory * f->y[m];
		double left_one = 1 - memory * f->one[m];
		double left_x = x - memory * f->x[m];

		f->oo[m] += left_one * left_one * precision;
		f->ox[m] += left_one * left_x * precision;
		f->oy[m] += left_one * left_y * precision;
		f->xx[m] += left_x * left_x * precision;
		f->xy[m] += left_x * left_y * precision;
		f->yy[m] += left_y * left_y * precision;
		f->determinant[m] *= (variance + white) * weight;

		f->y[m] = value - left_y * (1 - gain);
		f->one[m] = 1 - left_one * (1 - gain);
		f->x[m] = x - left_x * (1 - gain);
		f->variance[m] = variance * (1 - gain);
	}
}

/* A logarithm for every point would cost more than the filter, and a plain product overflows. */
static void filter_flush_determinant(struct filter *filter)
{
	for (int m = 0; m < STEP_MODELS; m++) {
		filter->log_determinant[m] += log(filter->determinant[m]);
		filter->determinant[m] = 1;
	}
}

/* Runs over one segment, and takes its own level out of the products. */
static void filter_segment(struct filter *f, const struct step_point *points, size_t count)
{
	for (int m = 0; m < STEP_MODELS; m++) {
		f->variance[m] = noise_models[m].strength;
		f->y[m] = f->one[m] = f->x[m] = f->oo[m] = f->ox[m] = f->oy[m] = 0;
		f->determinant[m] = 1;
	}
	for (size_t i = 0; i < count; i++) {
		filter_set_gap(f, i ? points[i].time - points[i - 1].time : 1);
		filter_add(f, points[i].value - points->value, points[i].x - points->x,
			   points[i].weight);
		if (i % 32 == 31)
			filter_flush_determinant(f);
	}
	for (int m = 0; m < STEP_MODELS; m++) {
		f->xx[m] -= f->ox[m] * f->ox[m] / f->oo[m];
		f->xy[m] -= f->ox[m] * f->oy[m] / f->oo[m];
		f->yy[m] -= f->oy[m] * f->oy[m] / f->oo[m];
		f->determinant[m] *= f->oo[m];
	}
	filter_flush_determinant(f);
}

/* The variance of a model's settled one-step prediction error: the root of its Riccati equation. */
static double innovation_variance(const struct noise_model *model)
{
	double renewal = model->strength * (1 - square(model->memory));
	double half = (1 - square(model->memory) - renewal) / 2;

	return 1 + sqrt(half * half + renewal) - half;
}

bool step_fit(const struct step_point *points, size_t count, struct step_fit *fit)
{
	struct filter filter = { .gap = -1 };

	fit->df = (double)count - 1;
	for (size_t first = 0, end = 0; first < count; first = end, fit->df--) {
		while (end < count && points[end].segment == points[first].segment)
			end++;
		filter_segment(&filter, points + first, end - first);
	}
	if (fit->df < 1 || !(filter.xx[0] > 1e-12))
		return false;

	/* Rescaled so that "the noise's variance" means the same in every model. */
	for (int m = 0; m < STEP_MODELS; m++) {
		double unit = innovation_variance(&noise_models[m]);
		double size = filter.xy[m] / filter.xx[m];
		double residual = MAX(filter.yy[m] - size * filter.xy[m], 1e-12 * filter.yy[m]);

		fit->models[m] = (struct step_model_fit){
			.size = size,
			.unit_variance = 1 / (filter.xx[m] * unit),
			.residual = MAX(residual * unit, 1e-100),
			.log_determinant = filter.log_determinant[m] + log(filter.xx[m]) -
					   fit->df * log(unit),
		};
	}
	return true;
}

/* With the variance integrated out under a flat prior on its logarithm. */
static double log_likelihood(const struct step_fit *fit, int m)
{
	return -(fit->models[m].log_determinant + fit->df * log(fit->models[m].residual)) / 2;
}

static int likeliest_model(const struct step_fit *fit)
{
	int best = 0;

	for (int m = 1; m < STEP_MODELS; m++)
		if (log_likelihood(fit, m) > log_likelihood(fit, best))
			best = m;
	return best;
}

double step_fit_noise(const struct step_fit *fit)
{
	return fit->models[likeliest_model(fit)].residual / fit->df;
}

struct step_prior step_prior_default(void)
{
	struct step_prior prior = { .models = { 0.4 } };

	for (int m = 1; m < STEP_MODELS; m++)
		prior.models[m] = 0.6 / (STEP_MODELS - 1);
	return prior;
}

/* Expectation-maximisation, in which the default prior counts as one more series. */
struct step_prior step_prior_learn(const struct step_fit *fits, size_t count)
{
	AUTO_FREE struct step_prior *likelihoods = xcalloc(count, sizeof(*likelihoods));
	struct step_prior prior = step_prior_default();

	for (size_t i = 0; i < count; i++) {
		double best = log_likelihood(&fits[i], likeliest_model(&fits[i]));

		for (int m = 0; m < STEP_MODELS; m++)
			likelihoods[i].models[m] = exp(log_likelihood(&fits[i], m) - best);
	}
	for (int round = 0; round < LEARNING_ROUNDS; round++) {
		struct step_prior votes = step_prior_default();

		for (size_t i = 0; i < count; i++) {
			double total = 0;

			for (int m = 0; m < STEP_MODELS; m++)
				total += prior.models[m] * likelihoods[i].models[m];
			for (int m = 0; m < STEP_MODELS; m++)
				votes.models[m] += prior.models[m] * likelihoods[i].models[m] /
						   total;
		}
		for (int m = 0; m < STEP_MODELS; m++)
			prior.models[m] = votes.models[m] / (double)(count + 1);
	}
	return prior;
}

/* The posterior of the size is a mixture of these Student distributions. */
struct component {
	double weight; /* at first its logarithm */
	double size, variance, df;
};

static struct component component_new(const struct step_fit *fit, int m,
				      const struct variance_prior *belief,
				      const struct step_noise *noise)
{
	const struct step_model_fit *model = &fit->models[m];
	struct component part = { log_likelihood(fit, m), model->size, .df = fit->df };
	double squares = model->residual;
	int sign;

	if (belief) {
		double borrowed = belief->df * belief->scale * noise->typical;

		part.df += belief->df;
		squares += borrowed;
		part.weight = log(belief->weight) + lgamma_r(part.df / 2, &sign) -
			      lgamma_r(belief->df / 2, &sign) +
			      (belief->df * log(borrowed) - part.df * log(squares) -
			       model->log_determinant) /
				      2;
	}
	part.variance = MAX(squares / part.df, noise->floor) * model->unit_variance +
			noise->of_size;
	return part;
}

static size_t posterior(const struct step_fit *fit, const struct step_prior *prior,
			const struct step_noise *noise, struct component parts[COMPONENTS])
{
	size_t count = 0, beliefs = noise->typical > 0 ? ARRAY_SIZE(variance_priors) : 1;
	double best = -DBL_MAX, total = 0;

	for (int m = 0; m < STEP_MODELS; m++) {
		for (size_t b = 0; b < beliefs; b++, count++) {
			parts[count] = component_new(
				fit, m, noise->typical > 0 ? &variance_priors[b] : NULL, noise);
			parts[count].weight += log(prior->models[m]);
			best = MAX(best, parts[count].weight);
		}
	}
	for (size_t i = 0; i < count; i++)
		total += parts[i].weight = exp(parts[i].weight - best);
	for (size_t i = 0; i < count; i++)
		parts[i].weight /= total;
	return count;
}

struct step_estimate step_estimate(const struct step_fit *fit, const struct step_prior *prior,
				   const struct step_noise *noise)
{
	struct component parts[COMPONENTS];
	size_t count = posterior(fit, prior, noise, parts);
	struct step_estimate estimate = {};
	double variance = 0;

	for (size_t i = 0; i < count; i++)
		estimate.size += parts[i].weight * parts[i].size;
	for (size_t i = 0; i < count; i++) {
		const struct component *part = &parts[i];
		double t = part->size / sqrt(part->variance);

		/* Too light to matter beside any threshold in use. */
		if (part->weight < 1e-16)
			continue;
		variance += part->weight * (part->variance * part->df / MAX(part->df - 2, 0.25) +
					    square(part->size - estimate.size));
		estimate.doubt += part->weight * student_tail(estimate.size < 0 ? -t : t, part->df);
	}
	estimate.deviation = sqrt(variance);
	return estimate;
}
