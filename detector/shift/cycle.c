#include "detector/shift/cycle.h"

#include <math.h>

#include "base/mem.h"
#include "detector/shift/stats.h"

#define MIN_PERIODS 3
#define MIN_PHASES 4
#define MAX_PHASES 336
/* Estimating a pattern adds noise, so it has to explain much more than chance would. */
#define MIN_EXPLAINED 3.0

/* Each value less the mean of the period around it; NAN near the ends, where there is none. */
static void detrend(const struct series_point *series, const struct step_point *points,
		    size_t count, double period_s, double *out)
{
	size_t first = 0, end = 0;
	double sum = 0;

	for (size_t i = 0; i < count; i++) {
		double from = series[i].time - period_s / 2, to = from + period_s;

		for (; end < count && series[end].time < to; end++)
			sum += points[end].value;
		for (; first < i && series[first].time < from; first++)
			sum -= points[first].value;
		bool is_whole = from >= series[0].time && end < count && end > first;
		out[i] = is_whole ? points[i].value - sum / (double)(end - first) : NAN;
	}
}

static size_t phase_of(const struct series_point *series, size_t i, double period_s, size_t phases)
{
	return (size_t)(fmod(series[i].time - series[0].time, period_s) / period_s *
				(double)phases +
			0.5) %
	       phases;
}

void cycle_remove(const struct series_point *series, struct step_point *points, size_t count,
		  double period_s)
{
	double periods = (series[count - 1].time - series[0].time) / period_s;

	if (periods < MIN_PERIODS || (double)count < periods * MIN_PHASES)
		return;

	size_t phases = (size_t)MIN(round((double)(count - 1) / periods), MAX_PHASES);
	if (phases < MIN_PHASES - 1)
		return;
	AUTO_FREE double *detrended = xcalloc(count, sizeof(double));
	AUTO_FREE double *pattern = xcalloc(phases, sizeof(double));
	LIST(double) by_phase[MAX_PHASES] = {};

	detrend(series, points, count, period_s, detrended);
	for (size_t i = 0; i < count; i++)
		if (!isnan(detrended[i]))
			*LIST_ADD(&by_phase[phase_of(series, i, period_s, phases)]) = detrended[i];

	/* Sums of absolute values, so that the days around a shift do not decide. */
	double with = 0, without = 0, used = 0;
	for (size_t p = 0; p < phases; p++) {
		pattern[p] = by_phase[p].count ?
				     quantile(by_phase[p].items, by_phase[p].count, 0.5) :
				     0;
		LIST_EACH(value, &by_phase[p]) {
			without += fabs(*value);
			with += fabs(*value - pattern[p]);
		}
		used += (double)by_phase[p].count;
		free(by_phase[p].items);
	}
	if (square(without) * (used - (double)phases) <=
	    square(with) * (used + MIN_EXPLAINED * (double)phases))
		return;
	for (size_t i = 0; i < count; i++)
		points[i].value -= pattern[phase_of(series, i, period_s, phases)];
}
