#include "detector/dataset/measure.h"

#include <math.h>

#include "detector/batch.h"
#include "detector/dataset/describe.h"
#include "detector/dataset/lifetime.h"
#include "detector/dataset/matching.h"
#include "detector/finding/quality.h"

#define TUPLE_SPAN_S WEEK_S
/* A row waits this many hold times for late windows, and for the findings that could end a side. */
#define SETTLE_HOLDS 6

/* What one release's tuples share. */
struct bench {
	struct survey survey;
	const struct progress *progress;
	struct matching matching;
	bool was_rolled_back;
};

static void bench_clear(struct bench *bench)
{
	survey_clear(&bench->survey);
	matching_clear(&bench->matching);
}

static struct function_version version_of(const json_t *tuple, const char *key)
{
	const json_t *side = json_object_get(tuple, key);

	return (struct function_version){
		json_get_text(side, "name"),
		json_get_text(side, "parameters"),
		json_get_text(side, "path"),
		.first_line = (uint32_t)json_get_integer(side, "line"),
		.last_line = (uint32_t)json_get_integer(side, "last_line"),
	};
}

static struct identity identify(const struct bench *bench, const json_t *tuple)
{
	struct function_version old = version_of(tuple, "before"), new = version_of(tuple, "after");

	return (struct identity){ { old.name ?: new.name, new.name ?: old.name },
				  matching_subject(&bench->matching, &old, &new),
				  bench->survey.functions };
}

static double new_callees_share(const struct bench *bench, const json_t *tuple)
{
	const json_t *names = json_object_get(tuple, "new_callees");
	double total = 0;

	for (size_t i = 0; i < json_array_size(names); i++)
		total += matching_callee_share(&bench->matching,
					       json_string_value(json_array_get(names, i)));
	return total;
}

/* The longer sides give way to the two releases' own if those contradict them. */
static struct effect measure_life(struct bench *bench, const struct lifetime *life,
				  const struct subject *subject)
{
	struct survey *survey = &bench->survey;
	AUTO_CLEAR(design) struct design design = plan_draw(&life->plan, survey->design.history);

	design.is_over = life->end < survey->analysis->calendar.now && design.is_over;
	struct effect whole = contrast_measure(survey->contrast, &design, subject);
	if (!life->is_extended || whole.doubt >= LIKELY_DOUBT)
		return whole;

	struct effect direct = contrast_measure(survey->contrast, NULL, subject);
	return MAX(direct.low / whole.change, direct.high / whole.change) < 0.5 ? direct : whole;
}

static const char *objection_of(const struct effect *effect)
{
	return effect->went_back || effect->came_back ? "transient" :
	       effect->is_off_time		      ? "off_time" :
							objection_name(effect->objection);
}

static bool is_own_doing(struct bench *bench, enum part_played played, const struct effect *effect)
{
	struct subject self = effect->subject;

	if (played != PLAYED_NONE || effect->doubt >= LIKELY_DOUBT)
		return played == PLAYED_CAUSE;
	self.measure = MEASURE_SELF;
	return contrast_measure(bench->survey.contrast, NULL, &self).change / effect->change >= 0.5;
}

static void put_judgement(json_t *json, struct bench *bench, const struct identity *identity,
			  const struct effect *effect)
{
	const struct survey *survey = &bench->survey;
	enum part_played played = lifetime_part_played(survey->analysis, survey->plan->after,
						       identity, effect->change);
	bool is_quality = effect->is_measured && effect->subject.count &&
			  quality_explains(survey->contrast, effect,
					   &survey->functions[effect->subject.functions[0]]);

	json_object_set_new(json, "delta_normalised", json_measure(effect->change));
	json_object_set_new(json, "delta_normalised_low", json_measure(effect->low));
	json_object_set_new(json, "delta_normalised_high", json_measure(effect->high));
	json_object_set_new(json, "doubt", json_measure(effect->doubt));
	json_object_set_new(json, "objection", json_text(objection_of(effect)));
	json_object_set_new(json, "excuse",
			    json_text(played == PLAYED_COST_SHIFT ? "cost_shift" :
				      is_quality		  ? "stack_quality" :
								    NULL));
	json_object_set_new(json, "is_cause", json_boolean(is_own_doing(bench, played, effect)));
}

static void put_sided(json_t *json, const char *name, int side, json_t *value)
{
	AUTO_FREE char *key = xasprintf("%s_%s", name, side == BEFORE ? "before" : "after");

	json_object_set_new(json, key, value);
}

static int put_sides(json_t *json, struct bench *bench, const json_t *tuple,
		     const struct effect *effect, struct error *error)
{
	struct analysis *analysis = bench->survey.analysis;
	struct service_size sizes[2];

	for (int side = BEFORE; side <= AFTER; side++) {
		const struct trace_side *own = &effect->sides[side];
		int err = fleet_size_of(analysis->fleet, &analysis->calendar, own->start, own->end,
					&sizes[side], error);

		if (err)
			return err;
		put_sided(json, "share", side, json_measure(effect_share(effect, side)));
		put_sided(json, "gcpu", side,
			  json_measure(effect_share(effect, side) * sizes[side].of_fleet));
		put_sided(json, "cv", side, json_measure(own->cv));
		put_sided(json, "samples", side, json_integer(llround(own->count)));
		put_sided(json, "steps", side, json_integer((json_int_t)own->steps));
	}
	json_object_set_new(json, "delta_gcpu",
			    json_measure(json_get_measure(json, "gcpu_after") -
					 json_get_measure(json, "gcpu_before")));
	json_object_set_new(
		json, "delta_cores",
		json_measure((effect_share(effect, AFTER) - effect_share(effect, BEFORE)) *
			     sizes[AFTER].cores));
	json_object_set_new(json, "new_callees_gcpu",
			    json_measure(new_callees_share(bench, tuple) * sizes[BEFORE].of_fleet));
	return 0;
}

static int64_t settle_time(const struct analysis *analysis)
{
	return SETTLE_HOLDS *
	       MAX(analysis->options->shift_hold_s, analysis->calendar.scope.grain_s);
}

int64_t tuples_final_time(const struct analysis *analysis, uint32_t release)
{
	return calendar_release(&analysis->calendar, release)->first_seen + TUPLE_SPAN_S +
	       settle_time(analysis);
}

static int measure_tuple(struct bench *bench, json_t *tuple, struct error *error)
{
	struct analysis *analysis = bench->survey.analysis;
	struct identity identity = identify(bench, tuple);
	AUTO_CLEAR(lifetime) struct lifetime life;

	lifetime_find(&life, analysis, bench->progress, bench->survey.plan, &identity);

	json_t *json = json_pack("{sI sb sb}", "time", (json_int_t)analysis->calendar.now, "final",
				 analysis->calendar.now >= life.end + settle_time(analysis),
				 "was_rolled_back", bench->was_rolled_back);
	json_object_set_new(tuple, "measures", json);
	if (!bench->survey.contrast)
		return 0;

	struct effect effect = measure_life(bench, &life, &identity.subject);
	put_judgement(json, bench, &identity, &effect);
	return put_sides(json, bench, tuple, &effect, error);
}

/* The comparison that made the findings chose among the bulk's scales. */
static void choose_scale(struct contrast *contrast, double chosen)
{
	const struct bulk *bulk = contrast_bulk(contrast);

	for (size_t i = 1; i < bulk->count && chosen; i++)
		if (fabs(log(bulk->scales[i] / chosen)) <
		    fabs(log(contrast_scale(contrast) / chosen)))
			contrast_set_scale(contrast, i);
}

static int measure_all(struct analysis *analysis, struct progress *progress, uint32_t release,
		       const struct tuple_list *tuples, struct error *error)
{
	const struct calendar *calendar = &analysis->calendar;
	AUTO_CLEAR(plan)
	struct plan plan = plan_releases(calendar, calendar->predecessors[release], release,
					 TUPLE_SPAN_S, analysis->options->hold_s);
	AUTO_CLEAR(batch) struct batch batch = { COLLECTION_TUPLES, calendar->scope.service };
	AUTO_CLEAR(bench)
	struct bench bench = { .progress = progress,
			       .was_rolled_back = calendar_was_rolled_back(calendar, release) };
	int err = survey_open(&bench.survey, analysis, &plan, error);
	if (!err)
		err = loaded_functions(analysis->loaded, &bench.survey.functions, error);

	if (err)
		return err;
	bench.matching = matching_new(&bench.survey.design, bench.survey.functions);
	if (bench.survey.contrast)
		choose_scale(bench.survey.contrast, progress->releases[release].scale);
	LIST_EACH(tuple, tuples) {
		if (err || tuple_is_final(tuple))
			continue;
		err = measure_tuple(&bench, tuple->json, error);
		batch_put(&batch, tuple->id,
			  progress->releases[release].has_final ? tuple->time : plan.design.time,
			  json_dumps(tuple->json, JSON_COMPACT | JSON_REAL_PRECISION(9)));
	}
	if (!err)
		err = loaded_check(analysis->loaded, error);
	return err ?: batch_write(&batch, analysis->store, error);
}

static size_t count_final(const struct tuple_list *tuples)
{
	size_t count = 0;

	LIST_EACH(tuple, tuples)
		count += tuple_is_final(tuple);
	return count;
}

int tuples_measure(struct analysis *analysis, struct progress *progress, uint32_t release,
		   struct error *error)
{
	AUTO_CLEAR(tuple_list) struct tuple_list tuples = {};
	int err = tuples_read(analysis->store, calendar_release(&analysis->calendar, release),
			      &tuples, error);

	if (!err && count_final(&tuples) < tuples.count)
		err = measure_all(analysis, progress, release, &tuples, error);
	progress->releases[release].has_final = count_final(&tuples) > 0;
	return err;
}
