#include "detector/experiment/summary.h"

#include <math.h>

static void put(json_t *json, const char *key, json_t *value)
{
	json_object_set_new(json, key, value);
}

/* The metric's change times a factor, under key, key_low and key_high. */
static void put_change(json_t *json, const char *key, const struct estimate *estimate,
		       double factor)
{
	AUTO_FREE char *low = xasprintf("%s_low", key), *high = xasprintf("%s_high", key);

	put(json, key, json_measure(factor * estimate->change));
	put(json, low, json_measure(factor * estimate->interval.low));
	put(json, high, json_measure(factor * estimate->interval.high));
}

json_t *summary_of_commit(const struct commit *commit)
{
	return json_pack("{ss so so}", "commit", commit->hash, "subject",
			 json_text(commit->subject), "author", json_text(commit->author));
}

/* Reports get posted, so this hides passwords in URLs and values under names like API_TOKEN. */
static json_t *command_to_json(const char *command)
{
	static const char pattern[] = "(://[^/@:[:space:]]*:)[^/[:space:]]+@|"
				      "((token|secret|passw(or)?d|key)[[:alnum:]_]*=|bearer )"
				      "('[^']*'|\"[^\"]*\"|[^[:space:]'\"]+)";
	AUTO_CLEAR(buf) struct buf shown = {};
	regmatch_t groups[3];
	regex_t secret;

	if (regcomp(&secret, pattern, REG_EXTENDED | REG_ICASE))
		return json_string("***");
	for (; !regexec(&secret, command, ARRAY_SIZE(groups), groups, 0);
	     command += groups[0].rm_eo) {
		bool is_url = groups[1].rm_so >= 0;

		buf_printf(&shown, "%.*s***%s", groups[is_url ? 1 : 2].rm_eo, command,
			   is_url ? "@" : "");
	}
	regfree(&secret);
	buf_add_text(&shown, command);
	return json_text(buf_text(&shown));
}

static json_t *side_to_json(const struct summary_source *source, int side)
{
	json_t *json = source->commits[side] ? summary_of_commit(source->commits[side]) :
					       json_object();

	put(json, "command", command_to_json(source->duel->entrants[side].command));
	return json;
}

static json_t *limit_to_json(const struct metric *metric, const struct estimate *estimate)
{
	if (isnan(metric->limit))
		return json_null();

	/* Seconds and bytes cannot be negative, however few runs there were. */
	double low = estimate->level_interval.low;
	return json_pack("{sf so so so ss}", "value", metric->limit, "candidate_low",
			 json_measure(low < 0 && metric_unit(metric) ? 0 : low), "candidate_high",
			 json_measure(estimate->level_interval.high), "worst",
			 json_measure(estimate->worst), "verdict",
			 estimate->limit_outcome == OUTCOME_REGRESSED ?
				 "exceeded" :
				 outcome_name(estimate->limit_outcome));
}

static json_t *metric_to_json(const struct lab *lab, const struct metric *metric,
			      const struct estimate *estimate)
{
	json_t *json = json_pack("{ss so so so}", "name", metric->name, "unit",
				 json_text(metric_unit(metric)), "baseline",
				 json_measure(estimate->levels[BASELINE]), "candidate",
				 json_measure(estimate->levels[CANDIDATE]));

	put_change(json, "change", estimate, estimate->levels[BASELINE] ? 1 : NAN);
	put_change(json, "delta", estimate, estimate->unit);
	put(json, "mean_change",
	    json_measure(estimate->levels[BASELINE] ? estimate->mean_change : NAN));
	put(json, "tolerance", json_measure(estimate->tolerance));
	put(json, "verdict", json_string(outcome_name(estimate->outcome)));
	put(json, "judged", json_boolean(metric->is_judged));
	put(json, "higher_is_better", json_boolean(metric->is_benefit));
	put(json, "limit", limit_to_json(metric, estimate));
	put(json, "function",
	    json_text(metric->kind == METRIC_FUNCTION ? lab->options->metrics.function : NULL));
	return json;
}

/* Each instance is taken to do one run's work in the time that the baseline takes for it. */
static json_t *fleet_to_json(const struct estimate *estimates, uint64_t instances)
{
	const struct estimate *cpu = &estimates[METRIC_CPU], *memory = &estimates[METRIC_MEMORY];

	if (!instances)
		return json_null();

	json_t *json = json_pack("{sI}", "instances", (json_int_t)instances);
	put_change(json, "delta_cores", cpu,
		   (double)instances * cpu->unit / estimates[METRIC_WALL].levels[BASELINE]);
	put_change(json, "delta_bytes", memory, (double)instances * memory->unit);
	return json;
}

static json_t *profile_to_json(const struct summary_source *source)
{
	const struct estimate *cpu = &source->duel->judgement.estimates[METRIC_CPU];
	AUTO_CLEAR(sources) struct sources sources = { source->cache_dir };
	AUTO_CLEAR(profile_pair) struct profile_pair pair = {};
	struct release releases[SIDES];

	if (!source->duel->profiles[BASELINE])
		return json_null();
	for (int side = 0; source->repo && side < SIDES; side++)
		releases[side] = (struct release){ "", source->commits[side]->hash, source->repo,
						   source->commits[side]->hash };
	profile_pair_init(&pair, source->duel->profiles);

	struct source_range *range = source->repo ? sources_range(&sources, &releases[BASELINE],
								  &releases[CANDIDATE]) :
						    NULL;
	json_t *functions = growth_explain(
		&pair, (double[]){ cpu->unit, cpu->unit * (1 + cpu->change) }, range);
	return json_pack("{sI sI so so}", "samples_baseline", (json_int_t)pair.samples[BASELINE],
			 "samples_candidate", (json_int_t)pair.samples[CANDIDATE], "functions",
			 functions, "source_problem", json_text(range ? range->problem : NULL));
}

json_t *summary_make(const struct summary_source *source)
{
	static const char *const ends[] = { "clear", "budget", "interrupted" };
	const struct duel *duel = source->duel;
	const struct metric_set *set = &source->lab->metrics;
	json_t *metrics = json_array();
	json_t *json = json_pack("{si ss so so sI sf ss sf sf sI so}", "version", SUMMARY_VERSION,
				 "verdict", outcome_name(duel->judgement.outcome), "baseline",
				 side_to_json(source, BASELINE), "candidate",
				 side_to_json(source, CANDIDATE), "pairs",
				 (json_int_t)duel->pairs.count, "seconds", duel->seconds, "ended",
				 ends[duel->end], "tolerance", set->tolerance, "confidence",
				 1 - JUDGEMENT_ERROR_RATE, "fixed_memory",
				 (json_int_t)source->lab->options->fixed_bytes, "metrics", metrics);

	for (size_t m = 0; m < set->count; m++)
		json_array_append_new(metrics, metric_to_json(source->lab, &set->items[m],
							      &duel->judgement.estimates[m]));
	put(json, "warnings", json_array());
	put(json, "fleet", fleet_to_json(duel->judgement.estimates, source->fleet));
	put(json, "profile", profile_to_json(source));
	put(json, "profile_problem", json_text_or_null(duel->profile_problem.text));
	return json;
}

void summary_warn(json_t *result, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	json_array_append_new(json_object_get(result, "warnings"), json_text(text));
}
