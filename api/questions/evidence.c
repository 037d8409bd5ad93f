#include "api/questions/evidence.h"

#include <string.h>

#include "api/questions/flame.h"
#include "api/questions/selection.h"
#include "api/questions/usage.h"
#include "base/timestamp.h"

/* The chart shows three times as long before a change as after it, and at least this many grains.
 */
#define LEAD_IN 3
#define MIN_MARGIN_GRAINS 16

struct inquest {
	const json_t *finding;
	struct store *store;
	const char *service, *releases[FLAME_SIDES];
	int64_t time, measured_from, measured_to, grain_s;
	struct function_list functions;
};

static void inquest_clear(struct inquest *inquest)
{
	function_list_clear(&inquest->functions);
}

/* 0 if the finding lacks it. */
static int64_t time_of(const json_t *finding, const char *key)
{
	int64_t time = 0;

	timestamp_parse(json_get_text(finding, key) ?: "", 0, DATE_ORDER_UNKNOWN, &time, NULL);
	return time;
}

/* A finding tells its function from others of that name only by the file. */
static int find_functions(struct inquest *inquest, struct error *error)
{
	AUTO_CLEAR(function_list) struct function_list named = {};
	const char *file = json_get_text(inquest->finding, "file") ?: "";
	bool has_file = false;
	int err = query_functions(inquest->store, json_get_text(inquest->finding, "function") ?: "",
				  &named, error);

	LIST_EACH(function, &named)
		has_file |= !strcmp(function->file, file);
	LIST_EACH(function, &named)
		if (!has_file || !strcmp(function->file, file))
			function_list_add(&inquest->functions, function);
	return err == -ENOENT ? 0 : err;
}

/* Up to the newest samples while it is open, and otherwise until a while after its end. */
static int choose_range(const struct inquest *inquest, struct selection *out, struct error *error)
{
	AUTO_CLEAR(release_list) struct release_list releases = {};
	int64_t resolved_at = time_of(inquest->finding, "resolved_at");
	int64_t margin_s = MIN_MARGIN_GRAINS * inquest->grain_s, to = inquest->measured_to;
	int err = store_list_releases(inquest->store, inquest->service, &releases, error);

	LIST_EACH(release, &releases)
		to = MAX(to, release->last_seen);
	if (resolved_at)
		to = MIN(to, resolved_at + MAX((resolved_at - inquest->time) / 2, margin_s));

	int64_t from = MAX(inquest->time - LEAD_IN * (to - inquest->time), inquest->measured_from);
	from = timestamp_floor(MIN(from, inquest->time - margin_s), inquest->grain_s);
	*out = (struct selection){ inquest->service, NULL, from, to };
	return err;
}

static int add_series(const struct inquest *inquest, struct selection range, int64_t step_s,
		      json_t *evidence, struct error *error)
{
	const char *const keys[] = { "series", "baseline_series", "candidate_series" };
	const char *const releases[] = { NULL, inquest->releases[FLAME_BASELINE],
					 inquest->releases[FLAME_CANDIDATE] };
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(keys); i++) {
		AUTO_CLEAR(series) struct series series = {};

		range.release = releases[i];
		if (inquest->functions.count && (!i || range.release))
			err = query_series(inquest->store, &range, &inquest->functions, step_s,
					   &series, error);
		json_object_set_new(evidence, keys[i], series_to_json(&series));
	}
	return err;
}

static int add_history(const struct inquest *inquest, json_t *evidence, struct error *error)
{
	AUTO_CLEAR(rollout) struct rollout rollout = {};
	struct selection range;
	int err = choose_range(inquest, &range, error) ?:
			  query_rollout(inquest->store, &range, ROLLOUT_STEPS, &rollout, error);

	if (err)
		return err;
	json_object_set_new(evidence, "rollout", rollout_to_json(&rollout));
	return add_series(inquest, range, rollout.step_s, evidence, error);
}

/* The two releases; or else the grains on either side of the change, or the two ends of a drift. */
static struct selection_pair choose_sides(const struct inquest *inquest)
{
	struct selection measured = { inquest->service, NULL, inquest->measured_from,
				      inquest->measured_to };
	struct selection_pair pair = { measured, measured };

	if (!strcmp(json_get_text(inquest->finding, "pattern") ?: "", "drift")) {
		int64_t third_s = (measured.to - measured.from) / 3;

		pair.baseline.to = measured.from + third_s;
		pair.candidate.from = measured.to - third_s;
	} else if (inquest->releases[FLAME_BASELINE] && inquest->releases[FLAME_CANDIDATE]) {
		pair.baseline.release = inquest->releases[FLAME_BASELINE];
		pair.candidate.release = inquest->releases[FLAME_CANDIDATE];
	} else {
		pair.baseline.to = timestamp_floor(inquest->time, inquest->grain_s);
		pair.candidate.from = timestamp_floor(inquest->time + inquest->grain_s - 1,
						      inquest->grain_s);
	}
	return pair;
}

static json_t *side_to_json(const struct selection *side)
{
	return json_pack("{so so so}", "release", json_text(side->release), "from",
			 json_time(side->from), "to", json_time(side->to));
}

static int add_stacks(const struct inquest *inquest, json_t *evidence, struct error *error)
{
	AUTO_CLEAR(named_flame) struct named_flame named = {};
	struct selection_pair pair = choose_sides(inquest);
	struct flame_query query = { { &pair.baseline, &pair.candidate },
				     FLAME_DEFAULT_NODES,
				     &inquest->functions };
	int err = query_flame(inquest->store, &query, &named, error);

	json_object_set_new(evidence, "baseline", side_to_json(&pair.baseline));
	json_object_set_new(evidence, "candidate", side_to_json(&pair.candidate));
	json_object_set_new(evidence, "flame",
			    !err && named.samples[FLAME_CANDIDATE] ? flame_to_json(&named) :
								     json_null());
	return err;
}

int evidence_gather(const json_t *finding, struct store *store, json_t **out, struct error *error)
{
	AUTO(json) json_t *evidence = json_object();
	AUTO_CLEAR(inquest)
	struct inquest inquest = {
		finding,
		store,
		json_get_text(finding, "service") ?: "",
		{ json_get_text(finding, "previous_release"), json_get_text(finding, "release") },
		time_of(finding, "time"),
		time_of(finding, "measured_from"),
		time_of(finding, "measured_to"),
		store_layout(store).grain_s,
	};
	int err = find_functions(&inquest, error);

	if (!err)
		err = add_history(&inquest, evidence, error);
	if (!err)
		err = add_stacks(&inquest, evidence, error);
	if (!err)
		*out = MOVE(evidence);
	return err;
}
