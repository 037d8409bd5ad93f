#include "detector/shift/stats.h"

#include <math.h>

#include "base/mem.h"

static double log_gamma(double x)
{
	int sign;

	return lgamma_r(x, &sign);
}

/* The regularised incomplete beta function for x below the mode, by DLMF 8.17.22. */
static double beta_lower(double x, double one_less_x, double a, double b)
{
	double front = exp(a * log(x) + b * log(one_less_x) + log_gamma(a + b) - log_gamma(a) -
			   log_gamma(b));
	double fraction = 1, upper = 1, lower = 0;

	for (int n = 1; n < 2000; n++) {
		double m = floor(n / 2.0);
		double term = n % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) :
				      m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));

		lower = 1 / (1 + term * lower);
		upper = 1 + term / upper;
		fraction *= upper * lower;
		if (fabs(upper * lower - 1) < 1e-12)
			break;
	}
	return front / (a * fraction);
}

double student_tail(double t, double df)
{
	if (isinf(t * t))
		return t < 0;
	if (t == 0)
		return 0.5;

	double x = df / (df + t * t), rest = t * t / (df + t * t), a = df / 2;
	double both_tails = x < (a + 1) / (a + 2.5) ? beta_lower(x, rest, a, 0.5) :
						      1 - beta_lower(rest, x, 0.5, a);
	return t > 0 ? both_tails / 2 : 1 - both_tails / 2;
}

/* Hoare's selection: afterwards values[rank] is in place, with nothing larger before it. */
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank)
{
	for (ptrdiff_t low = 0, high = count - 1; low < high;) {
		double pivot = values[rank];
		ptrdiff_t i = low, j = high;

		while (i <= j) {
			while (values[i] < pivot)
				i++;
			while (values[j] > pivot)
				j--;
			if (i > j)
				break;
			double swapped = values[i];
			values[i++] = values[j];
			values[j--] = swapped;
		}
		low = j < rank ? i : low;
		high = rank < i ? j : high;
	}
}

double quantile(double *values, size_t count, double fraction)
{
	if (!count)
		return NAN;

	double place = fraction * (double)(count - 1);
	size_t above = (size_t)ceil(place);

	select_rank(values, (ptrdiff_t)count, (ptrdiff_t)above);
	if (!above || (double)above == place)
		return values[above];

	double below = values[0];
	for (size_t i = 1; i < above; i++)
		below = MAX(below, values[i]);
	return values[above] - ((double)above - place) * (values[above] - below);
}

static int compare_weighted(const void *a, const void *b)
{
	return COMPARE(((const struct weighted *)a)->value, ((const struct weighted *)b)->value);
}

double weighted_median(struct weighted *items, size_t count)
{
	double total = 0, below = 0;

	mem_sort(items, count, sizeof(*items), compare_weighted);
	for (size_t i = 0; i < count; i++)
		total += items[i].weight;
	for (size_t i = 0; i < count; i++) {
		below += items[i].weight;
		if (2 * below >= total)
			return items[i].value;
	}
	return NAN;
}

static double deviance_term(double observed, double expected)
{
	return observed > 0 ? observed * log(observed / expected) : 0;
}

double poisson_contrast(double before, double before_exposure, double after, double after_exposure)
{
	if (before_exposure <= 0 || after_exposure <= 0)
		return 0;

	double rate = (before + after) / (before_exposure + after_exposure);
	double deviance = 2 * (deviance_term(before, rate * before_exposure) +
			       deviance_term(after, rate * after_exposure));

	return copysign(sqrt(MAX(deviance, 0)), after - rate * after_exposure);
}
