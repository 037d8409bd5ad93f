#include "detector/schedule.h"

#include <math.h>

#include "base/log.h"
#include "detector/dataset/describe.h"
#include "detector/dataset/measure.h"
#include "detector/finding/examine.h"
#include "detector/shift/scan.h"

/* A comparison is repeated when its data has grown this much, so some thirty times in all. */
#define COMPARISON_GROWTH 1.1
#define TUPLE_GROWTH 1.25
/* The furthest that any design looks back from its own time. */
#define REACH_S (8 * DAY_S)

/* Each new grain brings a quick scan of this many hold times, and every so many a deep one. */
#define QUICK_SCAN_HOLDS 8
#define QUICK_SCAN_RETRY_HOLDS 3
#define DEEP_SCAN_GRAINS 24
#define DEEP_SCAN_SPAN_S (3 * DAY_S)
#define DEEP_SCAN_OVERLAP_S DAY_S

static const int64_t drift_spans_s[] = { 36 * HOUR_S, WEEK_S };

bool schedule_options_ask_more(const struct detector_options *old,
			       const struct detector_options *new)
{
	return new->min_delta < old->min_delta || new->warm_up_s != old->warm_up_s ||
	       new->hold_s < old->hold_s || new->shift_hold_s < old->shift_hold_s;
}

static int check_stop(const struct schedule *schedule, struct error *error)
{
	return schedule->stop && *schedule->stop ? error_set(error, -ECANCELED, "told to stop") : 0;
}

static uint64_t source_of(const struct calendar *calendar, uint32_t predecessor, uint32_t release)
{
	const struct release *old = calendar_release(calendar, predecessor),
			     *new = calendar_release(calendar, release);
	const char *texts[] = { old->name, old->commit, new->commit, new->repo ?: old->repo };
	uint64_t hash = 0;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		hash = hash_text(texts[i] ?: "", hash);
	return hash;
}

static bool is_open(const struct schedule *schedule, uint32_t release)
{
	const struct release_progress *progress = &schedule->progress->releases[release];
	const struct calendar *calendar = &schedule->analysis->calendar;

	return calendar->predecessors[release] != NO_RELEASE &&
	       (!progress->is_closed || schedule->starts_over || progress->predecessor >= release ||
		progress->source != source_of(calendar, progress->predecessor, release) ||
		(progress->has_source_problem && schedule->analysis->options->retry_sources));
}

/* Where the scans have to begin. */
static int64_t unscanned_from(const struct schedule *schedule)
{
	const struct service_progress *progress = &schedule->progress->service;
	int64_t first_seen = calendar_release(&schedule->analysis->calendar, 0)->first_seen;

	return schedule->starts_over || first_seen < progress->scanned_from ? first_seen :
									      progress->now;
}

int schedule_prepare(struct schedule *schedule, struct error *error)
{
	struct calendar *calendar = &schedule->analysis->calendar;
	const struct service_progress *service = &schedule->progress->service;

	schedule->starts_over = !service->is_known ||
				schedule_options_ask_more(&service->options,
							  schedule->analysis->options);
	schedule->is_revised = service->now == calendar->now;

	int64_t from = unscanned_from(schedule);
	for (uint32_t r = 0; r < calendar->releases.count; r++)
		if (is_open(schedule, r))
			from = MIN(from, MIN(calendar_release(calendar, r)->first_seen,
					     calendar_release(calendar, calendar->predecessors[r])
						     ->last_seen));

	int err = calendar_read_totals(calendar, schedule->analysis->store, from - REACH_S, error);
	for (uint32_t r = 0; r < calendar->releases.count; r++) {
		const struct release_progress *progress = &schedule->progress->releases[r];

		if (progress->predecessor < r && (progress->has_final || progress->is_closed))
			calendar->predecessors[r] = progress->predecessor;
	}
	return err;
}

static bool is_new_grain(const struct schedule *schedule)
{
	const struct calendar *calendar = &schedule->analysis->calendar;

	return timestamp_floor(schedule->progress->service.now, calendar->scope.grain_s) !=
	       timestamp_floor(calendar->now, calendar->scope.grain_s);
}

/*
 * Lists what the release changed, unless that is known. is_news says whether anything was learnt.
 */
static int describe(struct schedule *schedule, uint32_t release, bool *is_news, struct error *error)
{
	struct analysis *analysis = schedule->analysis;
	struct release_progress *progress = &schedule->progress->releases[release];
	uint32_t predecessor = analysis->calendar.predecessors[release];
	uint64_t source = source_of(&analysis->calendar, predecessor, release);

	*is_news = progress->predecessor != predecessor || progress->source != source;
	/* A dead remote takes long to fail, so it is tried only once in a grain. */
	if (!*is_news && !(progress->has_source_problem &&
			   (analysis->options->retry_sources || is_new_grain(schedule))))
		return 0;

	struct source_range *range = analysis_range(analysis, predecessor, release);
	source_range_read_touches(range);
	progress->predecessor = predecessor;
	progress->source = source;
	progress->has_source_problem = range->problem && range->is_registered;
	if (progress->has_source_problem && (*is_news || analysis->options->retry_sources))
		log_warn("no suspects or tuples for release %s of %s: %s", range->new->name,
			 range->new->service, range->problem);
	*is_news |= !progress->has_source_problem;
	if (!*is_news)
		return 0;
	progress->is_closed = false;
	progress->measured_at = 0;
	return tuples_describe(analysis->store, range, progress, error);
}

static int compare_release(struct schedule *schedule, uint32_t release, struct error *error)
{
	struct analysis *analysis = schedule->analysis;
	const struct calendar *calendar = &analysis->calendar;
	struct release_progress *progress = &schedule->progress->releases[release];
	AUTO_CLEAR(plan)
	struct plan plan = plan_releases(calendar, calendar->predecessors[release], release,
					 FINDING_SPAN_S, analysis->options->hold_s);
	bool is_news;
	int err = describe(schedule, release, &is_news, error);

	/* Late data for the earlier release counts too, as far as that is the smaller side. */
	double after = calendar_usage(calendar, release, plan.from, plan.to).samples;
	double both = MIN(after, calendar_usage(calendar, plan.before, plan.from, plan.to).samples);
	double grown = after + both;
	bool has_just_ended = plan.design.is_over &&
			      calendar_is_running_at(calendar, release,
						     schedule->progress->service.now);
	bool is_due = is_news || has_just_ended || schedule->starts_over ||
		      grown >= COMPARISON_GROWTH * progress->compared_samples ||
		      (schedule->is_revised && plan.to == calendar->now);

	if (err || !both || !is_due)
		return err;
	progress->compared_samples = grown;
	progress->measured_at = 0;
	return examine(analysis, &plan, &progress->scale, error);
}

static int scan(struct schedule *schedule, struct scan_query query, struct error *error)
{
	struct analysis *analysis = schedule->analysis;
	int64_t times[SCAN_MAX_TIMES];
	int err = check_stop(schedule, error) ?:
						analysis_load(analysis, query.from, query.to, error);

	query.hold_s = analysis->options->shift_hold_s;
	query.min_change = analysis->options->min_delta;
	size_t count = err ? 0 : scan_for_shifts(loaded_history(analysis->loaded), &query, times);
	for (size_t i = 0; i < count && !err; i++) {
		AUTO_CLEAR(plan)
		struct plan plan = plan_shift(&analysis->calendar, times[i], query.hold_s);

		err = check_stop(schedule, error) ?: examine(analysis, &plan, NULL, error);
	}
	return err;
}

static int scan_deeply(struct schedule *schedule, int64_t from, int64_t to, struct error *error)
{
	struct analysis *analysis = schedule->analysis;
	const struct calendar *calendar = &analysis->calendar;
	bool is_first = from <= calendar_release(calendar, 0)->first_seen;

	if (!calendar_usage(calendar, NO_RELEASE, from, to).samples)
		return 0;

	int err = scan(schedule,
		       (struct scan_query){ from, to,
					    is_first ? from : from + DEEP_SCAN_OVERLAP_S / 2 },
		       error);
	for (size_t i = 0; i < ARRAY_SIZE(drift_spans_s) && !err; i++) {
		AUTO_CLEAR(plan) struct plan plan = {};

		if (plan_drift(calendar, to, drift_spans_s[i], analysis->options->shift_hold_s,
			       &plan))
			err = examine(analysis, &plan, NULL, error);
		if (to - drift_spans_s[i] <= calendar_release(calendar, 0)->first_seen)
			break;
	}
	sources_forget(analysis->sources);
	return err;
}

static double samples_in_day_before(const struct calendar *calendar, int64_t time)
{
	time = timestamp_floor(time, calendar->scope.grain_s);
	return calendar_usage(calendar, NO_RELEASE, time - DAY_S, time).samples;
}

/* Services take their turns at different times, so that no pass has to do them all. */
static bool is_deep_scan_due(const struct schedule *schedule, int64_t from)
{
	const struct calendar *calendar = &schedule->analysis->calendar;
	int64_t period_s = DEEP_SCAN_GRAINS * calendar->scope.grain_s;
	int64_t phase = (int64_t)(hash_text(calendar->scope.service, 0) % (uint64_t)period_s);

	return schedule->starts_over ||
	       timestamp_floor(from + phase, period_s) !=
		       timestamp_floor(calendar->now + phase, period_s) ||
	       calendar->now - from >
		       QUICK_SCAN_RETRY_HOLDS * schedule->analysis->options->shift_hold_s / 2 ||
	       samples_in_day_before(calendar, from) >
		       COMPARISON_GROWTH * schedule->progress->service.recent_samples;
}

static int scan_new_time(struct schedule *schedule, struct error *error)
{
	const struct calendar *calendar = &schedule->analysis->calendar;
	int64_t from = unscanned_from(schedule), now = calendar->now,
		grain_s = calendar->scope.grain_s;
	int64_t hold_s = MAX(schedule->analysis->options->shift_hold_s, 4 * grain_s);
	int err = 0;

	if (is_deep_scan_due(schedule, from)) {
		for (int64_t to = from - DEEP_SCAN_OVERLAP_S; !err && to < now;) {
			to = MIN(MAX(to, from) + DEEP_SCAN_SPAN_S - DEEP_SCAN_OVERLAP_S, now);
			err = scan_deeply(schedule, to - DEEP_SCAN_SPAN_S, to, error);
		}
	} else if (is_new_grain(schedule)) {
		err = scan(schedule,
			   (struct scan_query){ now - QUICK_SCAN_HOLDS * hold_s, now,
						from - QUICK_SCAN_RETRY_HOLDS * hold_s },
			   error);
	}
	return err;
}

int schedule_find(struct schedule *schedule, struct error *error)
{
	int err = 0;

	for (uint32_t r = 0; r < schedule->progress->count && !err; r++) {
		if (is_open(schedule, r))
			err = check_stop(schedule, error) ?: compare_release(schedule, r, error);
		sources_forget(schedule->analysis->sources);
	}
	return err ?: scan_new_time(schedule, error);
}

static int label_release(struct schedule *schedule, uint32_t release, struct error *error)
{
	struct analysis *analysis = schedule->analysis;
	struct release_progress *progress = &schedule->progress->releases[release];
	int64_t now = analysis->calendar.now,
		deploy = calendar_release(&analysis->calendar, release)->first_seen;
	bool is_last = now >= tuples_final_time(analysis, release);

	if (!is_last && progress->measured_at &&
	    (double)(now - deploy) < TUPLE_GROWTH * (double)(progress->measured_at - deploy))
		return 0;
	progress->measured_at = now;
	progress->is_closed = is_last;
	return progress->is_described ?
		       tuples_measure(analysis, schedule->progress, release, error) :
		       0;
}

int schedule_label(struct schedule *schedule, struct error *error)
{
	const struct calendar *calendar = &schedule->analysis->calendar;
	struct progress *progress = schedule->progress;
	int err = 0;

	progress->service.has_source_problem = false;
	for (uint32_t r = 0; r < progress->count && !err; r++) {
		if (is_open(schedule, r))
			err = check_stop(schedule, error) ?: label_release(schedule, r, error);
		progress->service.has_source_problem |= progress->releases[r].has_source_problem;
	}
	/* No tuple that is still open reaches back this far. */
	for (uint32_t r = 0; r < progress->count; r++)
		if (progress->releases[r].is_closed &&
		    calendar_release(calendar, r)->first_seen < calendar->now - 2 * REACH_S)
			json_decref(MOVE(progress->releases[r].changed));
	progress->service.options = *schedule->analysis->options;
	progress->service.now = calendar->now;
	progress->service.scanned_from = calendar_release(calendar, 0)->first_seen;
	progress->service.recent_samples = samples_in_day_before(calendar, calendar->now);
	return err;
}
