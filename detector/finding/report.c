#include "detector/finding/report.h"

#include <math.h>
#include <string.h>

#include "detector/blame/suspects_json.h"
#include "detector/source/web_address.h"

#define MAX_FOLDED 40

static void put(json_t *json, const char *key, json_t *value)
{
	json_object_set_new(json, key, value);
}

static void put_change(json_t *json, const char *key, double value, double below, double above)
{
	AUTO_FREE char *low = xasprintf("%s_low", key), *high = xasprintf("%s_high", key);

	put(json, key, json_measure(value));
	put(json, low, json_measure(value - below));
	put(json, high, json_measure(value + above));
}

static const struct function *function_of(const struct survey *survey, const struct effect *effect)
{
	return &survey->functions[effect_position(effect).function];
}

/* The cores that the service would use now without the change, of which shares are parts. */
static double base_cores(const struct survey *survey, const struct trace_side *after, double cores)
{
	const struct calendar *calendar = &survey->analysis->calendar;
	int64_t from = timestamp_floor(after->start, calendar->scope.grain_s);
	double changed = 1;

	if (survey_is_of_release(survey))
		changed = calendar_usage(calendar, survey->plan->after, from, after->end).cpu_s /
			  calendar_usage(calendar, NO_RELEASE, from, after->end).cpu_s;
	return cores * (1 - changed + changed * contrast_scale(survey->contrast));
}

static double share_of(const struct report *report, enum measure measure, enum role role)
{
	return effect_share_by(report->verdict->effect, &report->survey->design, measure, role);
}

static void put_measures(json_t *json, const struct report *report, struct service_size size)
{
	const struct verdict *verdict = report->verdict;
	const struct effect *effect = verdict->effect;
	double before = share_of(report, MEASURE_INCLUSIVE, ROLE_BEFORE);
	double after = share_of(report, MEASURE_INCLUSIVE, ROLE_AFTER);
	double below = effect->change - effect->low, above = effect->high - effect->change;
	double cores = base_cores(report->survey, &effect->sides[AFTER], size.cores),
	       total = verdict->change;

	LIST_EACH(other, report->others)
		total += other->folded_into == verdict ? other->change : 0;
	put(json, "share_before", json_measure(before));
	put(json, "share_after", json_measure(after));
	put(json, "self_share_before", json_measure(share_of(report, MEASURE_SELF, ROLE_BEFORE)));
	put(json, "self_share_after", json_measure(share_of(report, MEASURE_SELF, ROLE_AFTER)));
	put(json, "gcpu_before", json_measure(before * size.of_fleet));
	put(json, "gcpu_after", json_measure(after * size.of_fleet));
	put_change(json, "delta_gcpu", (after - before) * size.of_fleet, below * size.of_fleet,
		   above * size.of_fleet);
	put(json, "measure", json_string(measure_name(effect->subject.measure)));
	put_change(json, "delta_normalised", effect->change, below, above);
	put_change(json, "delta_cores", total * cores, below * cores, above * cores);
	put(json, "samples_before", json_integer(llround(effect->sides[BEFORE].count)));
	put(json, "samples_after", json_integer(llround(effect->sides[AFTER].count)));
	put(json, "measured_from", json_time(effect->sides[BEFORE].start));
	put(json, "measured_to", json_time(effect->sides[AFTER].end));
}

static void put_source(json_t *json, const struct verdict *verdict)
{
	const struct source_range *range = verdict->range;
	AUTO_FREE char *address = range && range->repo ? web_address_of_repo(range->repo) : NULL;

	put(json, "suspects", suspects_to_json(&verdict->suspects));
	put(json, "source_problem", json_text(range ? range->problem : NULL));
	put(json, "range",
	    !range || !range->is_registered ?
		    json_null() :
		    json_pack("{so so so so so}", "repo",
			      json_text(range->new->repo ?: range->old->repo), "repo_url",
			      json_text(address), "good", json_text(range->old->commit), "bad",
			      json_text(range->new->commit), "commits",
			      range->problem ? json_null() :
					       json_integer((json_int_t)range->commits.count)));
}

static void add_folded(json_t *folded, const struct survey *survey, const struct effect *effect,
		       const char *relation)
{
	if (json_array_size(folded) < MAX_FOLDED)
		json_array_append_new(
			folded, json_pack("{so ss so ss}", "function",
					  json_text(function_of(survey, effect)->name), "measure",
					  measure_name(effect->subject.measure), "delta_normalised",
					  json_measure(effect->change), "relation", relation));
}

static void put_stacks(json_t *json, const struct report *report)
{
	const struct cause *cause = report->verdict->cause;
	json_t *path = json_array(), *folded = json_array();

	put(json, "path", path);
	put(json, "folded", folded);
	if (!cause)
		return;
	LIST_EACH(function, &cause->relatives.path)
		json_array_append_new(path, json_text(report->survey->functions[*function].name));
	LIST_EACH(other, report->others)
		if (other->folded_into == report->verdict)
			add_folded(folded, report->survey, other->effect, other->relation);
	LIST_EACH(other, &cause->explained) {
		const struct effect *effect = &(*other)->effect;
		uint32_t function = effect_position(effect).function;

		if ((*other)->precedence == PRECEDENCE_CERTAIN &&
		    function != effect_position(report->verdict->effect).function)
			add_folded(folded, report->survey, effect,
				   relative_list_find(&cause->relatives.callers, function) ?
					   "caller" :
					   "callee");
	}
}

int report_write(const struct report *report, const struct finding *finding, json_t **out,
		 struct error *error)
{
	const struct calendar *calendar = &report->survey->analysis->calendar;
	const struct verdict *verdict = report->verdict;
	const struct function *function = function_of(report->survey, verdict->effect);
	const struct trace_side *after = &verdict->effect->sides[AFTER];
	json_t *detected = json_object_get(finding->json, "detected_at");
	struct service_size size;
	int err = fleet_size_of(report->survey->analysis->fleet, calendar, after->start, after->end,
				&size, error);

	if (err)
		return err;
	json_t *json = json_pack(
		"{ss ss ss so so so so so so ss}", "id", finding->id, "kind",
		finding_kind_name(finding->kind), "state",
		json_get_text(finding->json, "state") ?: "open", "service",
		json_text(calendar->scope.service), "function", json_text(function->name), "file",
		json_text_or_null(function->file), "time",
		json_time(finding->since ?: finding->time), "release",
		json_text(finding->release == NO_RELEASE ?
				  NULL :
				  calendar_release(calendar, finding->release)->name),
		"previous_release", json_text(verdict->range ? verdict->range->old->name : NULL),
		"pattern", report->pattern);
	put(json, "variant", json_text_or_null(function->variant));
	put(json, "module", json_text_or_null(function->module));
	put(json, "detected_at", detected ? json_incref(detected) : json_time(calendar->now));
	put_measures(json, report, size);
	put_source(json, verdict);
	put_stacks(json, report);
	*out = json;
	return 0;
}
