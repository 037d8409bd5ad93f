#include "cli/experiment_text.h"

#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "detector/blame/suspects.h"

#define SHOWN_DIFFS 2

/* By value, so that several can be arguments of one call. */
struct words {
	char text[128];
};

static struct words amount(double value, const char *unit, bool is_change)
{
	static const struct {
		const char *unit, *name;
		double size;
	} scales[] = { { "seconds", " s", 1 },	    { "seconds", " ms", 1e-3 },
		       { "bytes", " TiB", 0x1p40 }, { "bytes", " GiB", 0x1p30 },
		       { "bytes", " MiB", 0x1p20 }, { "bytes", " KiB", 0x1p10 } };
	struct words words = { "?" };
	const char *name = "";
	double size = INFINITY;

	for (size_t i = 0; unit && i < ARRAY_SIZE(scales); i++) {
		if (!strcmp(unit, scales[i].unit) && fabs(value) < size) {
			name = scales[i].name;
			size = scales[i].size;
		}
	}
	value /= *name ? size : 1;
	if (isfinite(value))
		snprintf(words.text, sizeof(words.text), "%s%.*f%s",
			 is_change && value >= 0 ? "+" : "",
			 value ? (int)MAX(0, MIN(2 - floor(log10(fabs(value))), 9)) : 0, value,
			 name);
	return words;
}

static struct words member(const json_t *row, const char *key, const char *unit)
{
	return amount(json_get_measure(row, key), unit, !strncmp(key, "delta", strlen("delta")));
}

/* In percent, or from a baseline of nothing in the metric's unit. end is "", "_low" or "_high". */
static struct words change_of(const json_t *metric, const char *end)
{
	AUTO_FREE char *change = xasprintf("change%s", end), *delta = xasprintf("delta%s", end);
	struct words words = member(metric, delta, json_get_text(metric, "unit"));

	if (isfinite(json_get_measure(metric, change)))
		snprintf(words.text, sizeof(words.text), "%+.1f%%",
			 100 * json_get_measure(metric, change));
	return words;
}

static const char *name_of(const json_t *metric)
{
	return json_get_text(metric, "function") ?: json_get_text(metric, "name");
}

static bool is_judged(const json_t *metric)
{
	return json_is_true(json_object_get(metric, "judged"));
}

static void add_metrics(json_t *outline, const json_t *summary)
{
	json_t *table = outline_add_table(
		outline, (const char *const[]){ "Metric", ">Baseline", ">Candidate", ">Change",
						">95% interval", ">Tolerance", "Verdict", NULL });

	EACH_ROW(metric, summary, "metrics")
	{
		const char *unit = json_get_text(metric, "unit");

		outline_add_cell(table, "%s", name_of(metric));
		outline_add_cell(table, "%s", member(metric, "baseline", unit).text);
		outline_add_cell(table, "%s", member(metric, "candidate", unit).text);
		outline_add_cell(table, "%s", change_of(metric, "").text);
		outline_add_cell(table, "%s to %s", change_of(metric, "_low").text,
				 change_of(metric, "_high").text);
		outline_add_cell(table, "%.3g%%", 100 * json_get_measure(metric, "tolerance"));
		outline_add_cell(table, "%s",
				 is_judged(metric) ? json_get_text(metric, "verdict") :
						     "not judged");
	}
}

static void add_limits(json_t *outline, const json_t *summary)
{
	static const char *const headings[] = {
		"Metric", ">Limit", ">Candidate", ">95% interval", ">Worst run", "Verdict", NULL
	};
	json_t *table = NULL;

	EACH_ROW(metric, summary, "metrics")
	{
		const json_t *limit = json_object_get(metric, "limit");
		const char *unit = json_get_text(metric, "unit");

		if (!json_is_object(limit))
			continue;
		table = table ?: outline_add_table(outline, headings);
		outline_add_cell(table, "%s", name_of(metric));
		outline_add_cell(table, "%s", member(limit, "value", unit).text);
		outline_add_cell(table, "%s", member(metric, "candidate", unit).text);
		outline_add_cell(table, "%s to %s", member(limit, "candidate_low", unit).text,
				 member(limit, "candidate_high", unit).text);
		outline_add_cell(table, "%s", member(limit, "worst", unit).text);
		outline_add_cell(table, "%s", json_get_text(limit, "verdict"));
	}
}

static void add_side(json_t *outline, const char *label, const json_t *side)
{
	if (json_get_text(side, "commit"))
		outline_add(outline, "paragraph", "%s: %.10s %.200s", label,
			    json_get_text(side, "commit"), json_get_text(side, "subject"));
	else
		outline_add(outline, "paragraph", "%s: %.300s", label,
			    json_get_text(side, "command"));
}

static const char *advice_on(const json_t *summary)
{
	if (!json_has_text(summary, "verdict", "inconclusive"))
		return "";
	if (json_get_integer(summary, "pairs") < 3)
		return " A verdict needs at least three: try --min-runs 6, or a larger --budget.";
	return " Try a larger --budget or --tolerance, or fewer metrics with --metric.";
}

void outline_add_warnings(json_t *outline, const json_t *result)
{
	EACH_ROW(warning, result, "warnings")
	outline_add(outline, "paragraph", "%s", json_string_value(warning));
}

static void add_stalls(json_t *outline, const json_t *summary)
{
	EACH_ROW(metric, summary, "metrics")
	{
		double sign = json_is_true(json_object_get(metric, "higher_is_better")) ? -1 : 1;
		double mean = json_get_measure(metric, "mean_change"),
		       tolerance = json_get_measure(metric, "tolerance");

		if (is_judged(metric) && sign * mean > tolerance &&
		    sign * json_get_measure(metric, sign > 0 ? "change_high" : "change_low") <=
			    tolerance)
			outline_add(
				outline, "paragraph",
				"By the mean, %s is %+.1f%%: a few runs were much worse than the rest.",
				name_of(metric), 100 * mean);
	}
}

static void add_circumstances(json_t *outline, const json_t *summary)
{
	const json_t *fleet = json_object_get(summary, "fleet");
	double runs = json_get_measure(summary, "pairs");

	add_side(outline, "Baseline", json_object_get(summary, "baseline"));
	add_side(outline, "Candidate", json_object_get(summary, "candidate"));
	outline_add(outline, "paragraph", "Measured %.0f pair%s in %.1f s, until %s.%s", runs,
		    runs == 1 ? "" : "s", json_get_measure(summary, "seconds"),
		    json_has_text(summary, "ended", "clear")  ? "the verdict was clear" :
		    json_has_text(summary, "ended", "budget") ? "the budget ran out" :
								"interrupted",
		    advice_on(summary));
	bool has_fixed = json_get_measure(summary, "fixed_memory") > 0;
	outline_add(outline, "paragraph", "Memory is the peak of the largest process%s%s.",
		    has_fixed ? ", less the fixed " : "",
		    has_fixed ? member(summary, "fixed_memory", "bytes").text : "");
	if (json_is_object(fleet))
		outline_add(outline, "paragraph",
			    "Over %.0f instances: %s cores (%s to %s) and %s of memory (%s to %s).",
			    json_get_measure(fleet, "instances"),
			    member(fleet, "delta_cores", NULL).text,
			    member(fleet, "delta_cores_low", NULL).text,
			    member(fleet, "delta_cores_high", NULL).text,
			    member(fleet, "delta_bytes", "bytes").text,
			    member(fleet, "delta_bytes_low", "bytes").text,
			    member(fleet, "delta_bytes_high", "bytes").text);
}

static void add_functions(json_t *outline, const json_t *profile)
{
	json_t *table = outline_add_table(outline, (const char *const[]){ "Function", ">Baseline",
									  ">Candidate",
									  ">Of all CPU", NULL });

	EACH_ROW(function, profile, "functions")
	{
		outline_add_cell(table, "%.100s%s", json_get_text(function, "function"),
				 json_has_text(function, "measure", "self") ? " (own code)" : "");
		outline_add_cell(table, "%s", member(function, "baseline", "seconds").text);
		outline_add_cell(table, "%s", member(function, "candidate", "seconds").text);
		outline_add_cell(table, "%+.1f%%",
				 100 * json_get_measure(function, "contribution"));
	}
}

static void add_suspects(json_t *outline, const json_t *profile)
{
	static const char *const headings[] = { "Commit", ">Confidence", "Subject", "Reason",
						NULL };
	json_t *table = NULL;
	int diffs = 0;

	EACH_ROW(function, profile, "functions")
	{
		EACH_ROW(suspect, function, "suspects")
		{
			double confidence = json_get_measure(suspect, "confidence");
			AUTO_FREE char *caption = xasprintf("Commit %.10s %s",
							    json_get_text(suspect, "commit"),
							    json_get_text(suspect, "reason"));

			table = table ?: outline_add_table(outline, headings);
			outline_add_cell(table, "%.10s", json_get_text(suspect, "commit"));
			outline_add_cell(table, "%.0f%%", floor(100 * confidence));
			outline_add_cell(table, "%.72s", json_get_text(suspect, "subject"));
			outline_add_cell(table, "%.300s", json_get_text(suspect, "reason"));
			if (confidence >= BLAME_CONFIDENCE && json_get_text(suspect, "diff") &&
			    diffs++ < SHOWN_DIFFS)
				outline_add_diff(outline, caption, json_get_text(suspect, "diff"));
		}
	}
}

static void add_profile(json_t *outline, const json_t *summary)
{
	const json_t *profile = json_object_get(summary, "profile");

	if (json_get_text(summary, "profile_problem"))
		outline_add(outline, "paragraph", "Profiles are missing: %s",
			    json_get_text(summary, "profile_problem"));
	if (!json_is_object(profile))
		return;
	outline_add(outline, "heading", "Where the CPU went, from %.0f and %.0f samples",
		    json_get_measure(profile, "samples_baseline"),
		    json_get_measure(profile, "samples_candidate"));
	if (json_array_size(json_object_get(profile, "functions")))
		add_functions(outline, profile);
	else
		outline_add(outline, "paragraph",
			    "No one function changed by more than the noise of sampling.");
	add_suspects(outline, profile);
	if (json_get_text(profile, "source_problem"))
		outline_add(outline, "paragraph", "No commits: %s",
			    json_get_text(profile, "source_problem"));
}

void outline_add_comparison(json_t *outline, const json_t *summary)
{
	outline_add_warnings(outline, summary);
	add_metrics(outline, summary);
	add_limits(outline, summary);
	add_stalls(outline, summary);
	add_circumstances(outline, summary);
	add_profile(outline, summary);
}

json_t *outline_comparison(const json_t *summary)
{
	const char *verdict = json_get_text(summary, "verdict");
	bool has_passed = !strcmp(verdict, "passed");
	AUTO_CLEAR(buf) struct buf reasons = {};
	json_t *outline = json_array();

	EACH_ROW(metric, summary, "metrics")
	{
		const json_t *limit = json_object_get(metric, "limit");

		if (is_judged(metric) &&
		    json_has_text(metric, "verdict", has_passed ? "improved" : verdict))
			buf_printf(&reasons, ", %s %s", name_of(metric),
				   change_of(metric, "").text);
		if (!has_passed &&
		    json_has_text(limit, "verdict",
				  strcmp(verdict, "regressed") ? verdict : "exceeded"))
			buf_printf(&reasons, ", %s %s against a limit of %s", name_of(metric),
				   member(metric, "candidate", json_get_text(metric, "unit")).text,
				   member(limit, "value", json_get_text(metric, "unit")).text);
	}
	outline_add(outline, "title", "%s%s:%s", verdict,
		    has_passed && reasons.size ? " and improved" : "",
		    reasons.size ? buf_text(&reasons) + 1 :
				   " nothing got worse by more than the tolerance");
	outline_add_comparison(outline, summary);
	return outline;
}
