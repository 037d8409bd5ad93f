#include "detector/shift/contrast.h"

#include <math.h>

#include "base/timestamp.h"
#include "detector/shift/stats.h"

/* Functions of about the same share teach each other about noise, in groups of this many. */
#define STRATUM_SUBJECTS 48
/*
 * Nearer the root, counting noise vanishes and the yardstick's does not, so their ratio says
 * nothing of other functions. A runtime or a framework puts dozens of frames there.
 */
#define MAX_TEACHING_SHARE 0.8
/* The spread between builds is read off the largest functions, if there are enough of them. */
#define SPREAD_FUNCTIONS 64
#define SPREAD_MIN_FUNCTIONS 10
/* Assumed while time's noise still hides it. */
#define MIN_SPREAD 0.003
/* Their median |z| would be NORMAL_MAD by time's noise alone; this leaves room for chance. */
#define SPREAD_MEDIAN_SCORE 0.85
#define SCREEN_SCORE 3.0
/* Objections cost a read of the panel, so only effects with less doubt than this are checked. */
#define CHECKED_DOUBT 1e-3
/* Less change than this in the faulty stacks is that of the programs which have them. */
#define QUALITY_RELATIVE_CHANGE 0.3
/* A shift undoes another if it takes back this much of it. */
#define UNDO_FRACTION 0.6

struct stratum {
	bool is_learnt;
	struct step_prior prior;
	double dispersion; /* the typical noise over that of counting alone */
};

struct contrast {
	struct ranking sums;
	struct yardstick yardstick;
	struct stratum *strata;
	size_t stratum_count;
	/*
	 * The variance by which unchanged functions differ between the sides, relatively; or NAN.
	 */
	double build_variance;
};

struct contrast *contrast_new(const struct design *design, struct panel_reader reader)
{
	AUTO_FREE struct contrast *contrast = xcalloc(1, sizeof(*contrast));

	if (!ranking_build(&contrast->sums, design, reader))
		return NULL;
	contrast->build_variance = NAN;
	contrast->stratum_count = MAX(contrast->sums.subjects.count / STRATUM_SUBJECTS, 1);
	contrast_set_scale(contrast, 0);
	return MOVE(contrast);
}

void contrast_free(struct contrast *contrast)
{
	ranking_clear(&contrast->sums);
	yardstick_clear(&contrast->yardstick);
	free(contrast->strata);
	free(contrast);
}

const struct bulk *contrast_bulk(const struct contrast *contrast)
{
	return &contrast->sums.bulk;
}

double contrast_scale(const struct contrast *contrast)
{
	return contrast->yardstick.scale;
}

double contrast_quality_change(const struct contrast *contrast)
{
	double before = contrast->sums.faulty[BEFORE] / contrast->sums.samples[BEFORE];
	double after = contrast->sums.faulty[AFTER] / contrast->sums.samples[AFTER];
	double score =
		poisson_contrast(contrast->sums.faulty[BEFORE], contrast->sums.samples[BEFORE],
				 contrast->sums.faulty[AFTER], contrast->sums.samples[AFTER]);

	return fabs(after - before) >= QUALITY_RELATIVE_CHANGE * MIN(before, after) &&
			       fabs(score) >= SCREEN_SCORE ?
		       after - before :
		       0;
}

size_t contrast_subject_count(const struct contrast *contrast)
{
	return contrast->sums.subjects.count;
}

struct subject contrast_subject(const struct contrast *contrast, size_t rank)
{
	return subject_of(contrast->sums.subjects.items[rank].function,
			  contrast->sums.subjects.items[rank].measure);
}

double contrast_share(const struct contrast *contrast, size_t rank)
{
	return contrast->sums.subjects.items[rank].share;
}

bool contrast_may_move(const struct contrast *contrast, size_t rank, double min_change)
{
	const struct ranked *sums = &contrast->sums.subjects.items[rank];
	double before = contrast->sums.samples[BEFORE];
	double after = contrast->sums.samples[AFTER] * sums->habit * contrast->yardstick.scale;

	/* A cycle can hide a step from the sums, so a large function is always measured. */
	return (rank < STRATUM_SUBJECTS && sums->share >= min_change) ||
	       (fabs(sums->counts[AFTER] / after - sums->counts[BEFORE] / before) >=
			min_change / 2 &&
		fabs(poisson_contrast(sums->counts[BEFORE], before, sums->counts[AFTER], after)) >=
			SCREEN_SCORE);
}

/* Bonferroni's bound with weights 1 / rank, whose sum is at most 1 + ln(count). */
double contrast_doubt_limit(const struct contrast *contrast, size_t rank, double error_rate)
{
	return error_rate / ((double)(rank + 1) * (1 + log((double)contrast->sums.subjects.count)));
}

static void learn_stratum(struct contrast *contrast, size_t number)
{
	size_t first = number * STRATUM_SUBJECTS, count = 0;
	size_t end = number + 1 < contrast->stratum_count ? first + STRATUM_SUBJECTS :
							    contrast->sums.subjects.count;
	AUTO_FREE struct step_fit *fits = xcalloc(end - first, sizeof(*fits));
	AUTO_FREE double *dispersions = xcalloc(end - first, sizeof(*dispersions));

	for (size_t rank = first; rank < end; rank++) {
		if (contrast->sums.subjects.items[rank].share > MAX_TEACHING_SHARE)
			continue;

		struct subject subject = contrast_subject(contrast, rank);
		AUTO_CLEAR(trace) struct trace trace;

		trace_build(&trace, contrast->sums.design, contrast->sums.pairing, &subject,
			    &contrast->yardstick);
		/* The root of all stacks has no noise, and nothing to teach. */
		if (!trace_fit(&trace, &fits[count]) ||
		    step_fit_noise(&fits[count]) < 1e-3 * trace.counting_noise)
			continue;
		dispersions[count] = step_fit_noise(&fits[count]) / trace.counting_noise;
		count++;
	}
	contrast->strata[number] = (struct stratum){
		.is_learnt = true,
		.prior = step_prior_learn(fits, count),
		.dispersion = count ? MAX(quantile(dispersions, count, 0.6), 1) : 1,
	};
}

static const struct stratum *stratum_of(struct contrast *contrast, double share)
{
	size_t number = 0;

	while (number + 1 < contrast->stratum_count &&
	       contrast->sums.subjects.items[(number + 1) * STRATUM_SUBJECTS].share >= share)
		number++;
	if (!contrast->strata[number].is_learnt)
		learn_stratum(contrast, number);
	return &contrast->strata[number];
}

/* A fitted trace: the step in its values, and how they relate to shares. */
struct measurement {
	struct step_estimate step;
	double point_deviation;
	double level;
};

static bool measure(struct contrast *contrast, const struct trace *trace, double build_variance,
		    struct measurement *out)
{
	struct step_fit fit;

	if (!trace_fit(trace, &fit))
		return false;

	struct trace_side before = trace_side(trace, ROLE_BEFORE),
			  after = trace_side(trace, ROLE_AFTER);
	if (!before.points || !after.points)
		return false;
	double share = MAX(before.count / before.samples, after.count / after.samples);
	double level = before.count / before.exposure;
	const struct stratum *stratum = stratum_of(contrast, share);
	double point_variance = MAX(step_fit_noise(&fit), trace->counting_noise);
	/* A function that is most of the service is mostly its own yardstick. */
	double relative = build_variance * square(1 - MIN(level, 1)) + trace->host_doubt.variance;
	struct step_noise noise = {
		.typical = stratum->dispersion * trace->counting_noise,
		.floor = trace->counting_noise,
		.of_size = relative * square(level / (level + trace->offset)) +
			   trace->host_doubt.of_habits * trace->unit_samples * point_variance,
	};

	*out = (struct measurement){ step_estimate(&fit, &stratum->prior, &noise),
				     sqrt(point_variance), level };
	return true;
}

/*
 * A restart or a rebuild moves every function a little, and no amount of time averages that out.
 * Most functions did not change, so how much they differ beyond time's noise measures it.
 */
static void learn_build_variance(struct contrast *contrast)
{
	double needed[SPREAD_FUNCTIONS];
	size_t count = 0;

	if (!isnan(contrast->build_variance))
		return;

	for (size_t i = 0; i < MIN(contrast->sums.leaves.count, SPREAD_FUNCTIONS); i++) {
		struct subject subject = subject_of(contrast->sums.leaves.items[i].function,
						    MEASURE_SELF);
		AUTO_CLEAR(trace) struct trace trace;
		struct measurement leaf;

		trace_build(&trace, contrast->sums.design, contrast->sums.pairing, &subject,
			    &contrast->yardstick);
		if (measure(contrast, &trace, 0, &leaf))
			needed[count++] = square(leaf.step.size / SPREAD_MEDIAN_SCORE) -
					  square(leaf.step.deviation);
	}
	contrast->build_variance = MAX(count < SPREAD_MIN_FUNCTIONS ? 0 :
								      quantile(needed, count, 0.5),
				       square(MIN_SPREAD));
}

void contrast_set_scale(struct contrast *contrast, size_t number)
{
	if (contrast->sums.bulk.scales[number] == contrast->yardstick.scale)
		return;
	/* Against a minority, the majority would look like noise. */
	if (number)
		learn_build_variance(contrast);
	free(contrast->strata);
	contrast->strata = xcalloc(contrast->stratum_count, sizeof(*contrast->strata));
	yardstick_clear(&contrast->yardstick);
	contrast->yardstick = yardstick_new(contrast->sums.design, &contrast->sums.bulk, number,
					    contrast->sums.selves);
}

static void check_effect(struct contrast *contrast, const struct trace *trace,
			 const struct measurement *measured, struct effect *effect)
{
	double size = measured->step.size;

	effect->objection = guards_check_time(trace, measured->step, measured->point_deviation);
	if (effect->objection)
		return;

	struct host_agreement agreement = pairing_agreement(
		contrast->sums.pairing, &effect->subject, contrast->yardstick.scale);
	effect->objection = guards_check_hosts(&agreement, effect->change);
	effect->low = MIN(effect->low, effect->change - Z_95 * agreement.error);
	effect->high = MAX(effect->high, effect->change + Z_95 * agreement.error);
	effect->went_back = -trace->cut_sizes[AFTER] / size > UNDO_FRACTION;
	effect->came_back = -trace->cut_sizes[BEFORE] / size > UNDO_FRACTION &&
			    trace->from > trace->design->time - DAY_S;
	effect->is_off_time = trace->design->before_deploy &&
			      guards_is_off_time(trace, size, measured->point_deviation);
}

static struct effect effect_of(struct contrast *contrast, const struct trace *trace,
			       const struct subject *subject, int64_t *period_s)
{
	struct measurement measured;
	struct effect effect = {
		.subject = *subject,
		.sides = { trace_side(trace, ROLE_BEFORE), trace_side(trace, ROLE_AFTER) },
		.change = NAN,
		.low = NAN,
		.high = NAN,
		.doubt = 1,
		.from = trace->from,
		.to = trace->to,
	};
	effect.is_measured = measure(contrast, trace, contrast->build_variance, &measured);
	if (!effect.is_measured)
		return effect;

	double base = measured.level + trace->offset, margin = Z_95 * measured.step.deviation;
	effect.level = measured.level;
	effect.change = MAX(base * expm1(measured.step.size), -effect.level);
	effect.low = MAX(base * expm1(measured.step.size - margin), -effect.level);
	effect.high = base * expm1(measured.step.size + margin);
	effect.doubt = measured.step.doubt;
	if (effect.doubt < CHECKED_DOUBT &&
	    fabs(effect.change) >= MIN_RELATIVE_CHANGE * effect.level)
		check_effect(contrast, trace, &measured, &effect);
	if (effect.objection == OBJECTION_CYCLE && !trace->design->is_drift)
		*period_s = guards_find_cycle(trace, measured.step.size, measured.point_deviation);
	return effect;
}

struct effect contrast_measure(struct contrast *contrast, const struct design *design,
			       const struct subject *subject)
{
	AUTO_CLEAR(trace) struct trace trace;
	int64_t period_s = 0;

	learn_build_variance(contrast);
	trace_build(&trace, design ? design : contrast->sums.design, contrast->sums.pairing,
		    subject, &contrast->yardstick);

	struct effect effect = effect_of(contrast, &trace, subject, &period_s);
	if (!period_s)
		return effect;
	trace_remove_cycle(&trace, period_s);

	struct effect rest = effect_of(contrast, &trace, subject, &period_s);
	return rest.is_measured && !rest.objection ? rest : effect;
}

struct onset_list contrast_onsets(struct contrast *contrast, const struct subject *subject)
{
	AUTO_CLEAR(trace) struct trace trace;

	trace_build(&trace, contrast->sums.design, contrast->sums.pairing, subject,
		    &contrast->yardstick);
	return onsets_weigh(&trace);
}

bool effect_holds(const struct effect *effect, double min_change, double doubt_limit)
{
	return effect->doubt < MIN(doubt_limit, CHECKED_DOUBT) && !effect->objection &&
	       fabs(effect->change) >= MAX(min_change, MIN_RELATIVE_CHANGE * effect->level) &&
	       effect->change != 0;
}
