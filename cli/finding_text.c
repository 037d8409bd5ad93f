#include "cli/finding_text.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "cli/cells.h"
#include "detector/blame/suspects.h"

#define SHOWN_SUSPECTS 5
#define SHOWN_DIFFS 3
#define SHOWN_FOLDED 12
/* A longer path is shown by its two ends. */
#define SHOWN_FRAMES 16

static const char *text_of(const json_t *object, const char *key)
{
	return json_get_text(object, key) ?: "-";
}

/* Names and commit messages are other people's text. */
__attribute__((format(printf, 1, 2))) static void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);

	AUTO_FREE char *printable = text_printable(text, true);
	fputs(printable, stdout);
}

/* Enough to show three digits. */
static int decimals_for(double value)
{
	return isnormal(value) ? (int)MAX(0, MIN(2 - floor(log10(fabs(value))), 8)) : 2;
}

static double bound_of(const json_t *object, const char *key, const char *end)
{
	AUTO_FREE char *name = xasprintf("%s_%s", key, end);

	return json_get_measure(object, name);
}

static char *format_interval(const json_t *object, const char *key, double unit,
			     const char *unit_name, char out[CHANGE_TEXT_SIZE])
{
	double value = unit * json_get_measure(object, key);
	int decimals = decimals_for(value);

	snprintf(out, CHANGE_TEXT_SIZE, "%+.*f %s (%+.*f to %+.*f)", decimals, value, unit_name,
		 decimals, unit * bound_of(object, key, "low"), decimals,
		 unit * bound_of(object, key, "high"));
	return out;
}

char *format_change(const json_t *object, const char *key, char out[CHANGE_TEXT_SIZE])
{
	return format_interval(object, key, 100, "points", out);
}

static const json_t *culprit_of(const json_t *finding)
{
	const json_t *first = json_array_get(json_object_get(finding, "suspects"), 0);
	const json_t *confirmed = json_object_get(finding, "confirmed");

	if (json_is_object(confirmed))
		return confirmed;
	return json_get_measure(first, "confidence") >= BLAME_CONFIDENCE ? first : NULL;
}

static void add_cells(struct table *table, const json_t *finding)
{
	const char *state = json_is_object(json_object_get(finding, "feedback")) ? "status" :
										   "state";
	const char *const keys[] = { "id", "kind", state, "service", "release", "function" };
	const json_t *culprit = culprit_of(finding);
	double cores = json_get_measure(finding, "delta_cores");

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		cell_text(table, finding, keys[i]);
	cell_percent(table, finding, "share_before");
	cell_percent(table, finding, "share_after");
	table_add(table, "%+.*f", MIN(decimals_for(cores), 4), cores);
	table_add(table, "%.10s", text_of(culprit, "commit"));
}

void print_findings(const json_t *findings)
{
	static const char *const headings[] = { "ID",	   "KIND",     "STATE",	  "SERVICE",
						"RELEASE", "FUNCTION", ">BEFORE", ">AFTER",
						">CORES",  "BLAMED",   NULL };

	print_rows(findings, headings, add_cells);
}

/* Ends the line. */
static void print_entry(const json_t *entry)
{
	static const char *const parts[][2] = {
		{ "until", " until " }, { "by", ", by " }, { "at", ", at " }, { "note", ": " }
	};

	say("%s", text_of(entry, "action"));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		AUTO_FREE char *text = text_printable(json_get_text(entry, parts[i][0]) ?: "",
						      false);

		say("%s%s", *text ? parts[i][1] : "", text);
	}
	say("\n");
}

void print_feedback(const json_t *finding)
{
	const char *until = json_get_text(json_object_get(finding, "feedback"), "until");

	say("regression %s, %s in %s: %s%s%s\n", text_of(finding, "id"),
	    text_of(finding, "function"), text_of(finding, "service"), text_of(finding, "status"),
	    until ? " until " : "", until ?: "");
}

static void print_history(const json_t *finding)
{
	const json_t *history = json_object_get(finding, "feedback_history");
	size_t count = json_array_size(history);

	if (count)
		say("\nFeedback (it is now %s)\n", text_of(finding, "status"));
	for (size_t i = 0; i < count; i++) {
		say("  ");
		print_entry(json_array_get(history, i));
	}
}

static void print_origin(const json_t *finding)
{
	if (json_has_text(finding, "pattern", "drift"))
		say("  Began       gradually, over the releases since %s\n",
		    text_of(finding, "previous_release"));
	else if (json_get_text(finding, "release"))
		say("  Began       %s, when release %s replaced %s\n", text_of(finding, "time"),
		    text_of(finding, "release"), text_of(finding, "previous_release"));
	else
		say("  Began       %s, with no release: look at settings, traffic and data\n",
		    text_of(finding, "time"));
	if (json_has_text(finding, "state", "open"))
		say("  State       open, on %.3g%% of the hosts\n",
		    100 * json_get_measure(finding, "rollout"));
	else
		say("  State       resolved at %s: %s%s%s\n", text_of(finding, "resolved_at"),
		    text_of(finding, "resolution"),
		    json_get_text(finding, "fixed_in") ? " in " : "",
		    json_get_text(finding, "fixed_in") ?: "");
}

static void print_measures(const json_t *finding)
{
	double before = 100 * json_get_measure(finding, "share_before"),
	       after = 100 * json_get_measure(finding, "share_after");
	double of_fleet = 100 * json_get_measure(finding, "gcpu_after");
	char text[CHANGE_TEXT_SIZE];

	say("  Share       %.*f%% -> %.*f%% of the service, now %.*f%% of the fleet\n",
	    decimals_for(MAX(before, after)), before, decimals_for(MAX(before, after)), after,
	    decimals_for(of_fleet), of_fleet);
	if (json_has_text(finding, "measure", "self"))
		say("  Own code    %.3g%% -> %.3g%%\n",
		    100 * json_get_measure(finding, "self_share_before"),
		    100 * json_get_measure(finding, "self_share_after"));
	say("  Change      %s %s\n", format_change(finding, "delta_normalised", text),
	    json_has_text(finding, "pattern", "slowdown") ?
		    "of CPU, against the hosts that run the old release" :
	    json_has_text(finding, "measure", "self") ?
		    "in its own code, against the functions that did not move" :
		    "against the functions that did not move");
	say("  Cost        %s once all hosts have it\n",
	    format_interval(finding, "delta_cores", 1, "cores", text));
	if (json_get_text(finding, "currency"))
		say("              %+.2f %s a month\n", json_get_measure(finding, "cost_per_month"),
		    text_of(finding, "currency"));
	say("  Samples     %.0f before and %.0f after; intervals are 95%%\n",
	    json_get_measure(finding, "samples_before"),
	    json_get_measure(finding, "samples_after"));
	if (json_has_text(finding, "pattern", "stack_quality"))
		say("\nMore or fewer stacks are truncated or unnamed. The data changed, not the program's cost.\n");
}

static void print_path(const json_t *path)
{
	size_t count = json_array_size(path);

	if (count)
		say("\nCall path\n");
	for (size_t i = 0; i < count; i++) {
		if (count > SHOWN_FRAMES && i == SHOWN_FRAMES / 4) {
			say("  ... %zu more\n", count - SHOWN_FRAMES);
			i += count - SHOWN_FRAMES;
		}
		say("  %s\n", json_string_value(json_array_get(path, i)) ?: "-");
	}
}

static void print_folded(const json_t *folded)
{
	size_t count = json_array_size(folded);

	if (count)
		say("\nMoved with it\n");
	for (size_t i = 0; i < MIN(count, SHOWN_FOLDED); i++) {
		const json_t *other = json_array_get(folded, i);
		double change = 100 * json_get_measure(other, "delta_normalised");

		say("  %+8.*f  %s (%s%s)\n", decimals_for(change), change,
		    text_of(other, "function"), text_of(other, "relation"),
		    json_has_text(other, "measure", "self") ? ", own code" : "");
	}
	if (count > SHOWN_FOLDED)
		say("  and %zu more, which --json lists\n", count - SHOWN_FOLDED);
}

static void print_suspect(const json_t *suspect, bool shows_diff)
{
	AUTO_FREE char *diff = xstrdup(shows_diff ? json_get_text(suspect, "diff") ?: "" : "");
	char *rest = diff;

	say("  %3.0f%%  %.10s  %s\n        %s\n",
	    floor(100 * json_get_measure(suspect, "confidence")), text_of(suspect, "commit"),
	    text_of(suspect, "subject"), text_of(suspect, "reason"));
	if (json_get_text(suspect, "url"))
		say("        %s\n", text_of(suspect, "url"));
	for (char *line; *diff && (line = text_next_line(&rest));)
		say("        | %s\n", line);
}

static void print_confirmed(const json_t *confirmed)
{
	AUTO_FREE char *subject = text_printable(text_of(confirmed, "subject"), false);

	if (json_is_object(confirmed))
		say("\nConfirmed by bisection at %s\n        %.10s  %s\n", text_of(confirmed, "at"),
		    text_of(confirmed, "commit"), subject);
}

static void print_source(const json_t *finding)
{
	const json_t *suspects = json_object_get(finding, "suspects"),
		     *range = json_object_get(finding, "range");
	size_t count = json_array_size(suspects);
	double best = json_get_measure(json_array_get(suspects, 0), "confidence");

	if (json_get_text(finding, "source_problem"))
		say("\nNo suspects: %s\n", text_of(finding, "source_problem"));
	else if (count)
		say("\nSuspects among %.0f commits\n", json_get_measure(range, "commits"));
	else if (json_is_object(range))
		say("\nNo suspects: both releases are the same commit. Look at the build and the settings.\n");
	for (size_t i = 0; i < MIN(count, SHOWN_SUSPECTS); i++) {
		const json_t *suspect = json_array_get(suspects, i);

		print_suspect(suspect, i < SHOWN_DIFFS &&
					       json_get_measure(suspect, "confidence") >= best / 4);
	}
	if (count && !culprit_of(finding))
		say("\nNo commit is blamed. To find it in %s, run this with the same --data or --collector:\n"
		    "  stackshift bisect --finding %s --build COMMAND --run COMMAND\n",
		    text_of(range, "repo"), text_of(finding, "id"));
}

void print_finding(const json_t *finding)
{
	const char *file = json_get_text(finding, "file");

	say("%s %s: %s%s%s%s in %s\n\n", text_of(finding, "kind"), text_of(finding, "id"),
	    json_has_text(finding, "pattern", "slowdown") ? "everything" :
							    text_of(finding, "function"),
	    file ? " (" : "", file ?: "", file ? ")" : "", text_of(finding, "service"));
	print_origin(finding);
	print_measures(finding);
	print_history(finding);
	print_path(json_object_get(finding, "path"));
	print_folded(json_object_get(finding, "folded"));
	print_confirmed(json_object_get(finding, "confirmed"));
	if (!json_has_text(finding, "pattern", "stack_quality"))
		print_source(finding);
}
