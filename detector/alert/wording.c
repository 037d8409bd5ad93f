#include "detector/alert/wording.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "detector/blame/suspects.h"

#define NAME_BYTES 120
#define FUNCTION_BYTES 200
#define SENTENCE_BYTES 300
#define SHOWN_SUSPECTS 3
#define ELLIPSIS "…"

void wording_clear(struct wording *out)
{
	buf_clear(&out->text);
}

json_t *wording_take(struct wording *out)
{
	json_t *json = json_text(buf_text(&out->text));

	out->text.size = 0;
	return json;
}

/* Slack cannot escape the backtick that would end a span of code, so a look-alike stands in. */
static const char *slack_escape(char c)
{
	return c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '`' ? "ˋ" : NULL;
}

/* Adds the character at text, which is valid UTF-8, and returns its length there. */
static size_t add_character(struct wording *out, const char *text)
{
	const char *escape = out->is_for_slack ? slack_escape(*text) : NULL;
	size_t length = 1;

	while ((text[length] & 0xc0) == 0x80)
		length++;
	buf_add(&out->text, escape ?: text, escape ? strlen(escape) : length);
	return length;
}

void wording_quote(struct wording *out, const char *text, size_t max_bytes)
{
	AUTO_FREE char *line = text_printable(text && *text ? text : "unknown", false);
	const char *fence = out->is_for_slack ? "`" : "";

	buf_add_text(&out->text, fence);

	size_t end = out->text.size + max_bytes, cut = out->text.size;
	for (const char *c = line; *c && out->text.size <= end;) {
		c += add_character(out, c);
		cut = out->text.size + strlen(ELLIPSIS) <= end ? out->text.size : cut;
	}
	if (out->text.size > end) {
		out->text.size = cut;
		buf_add_text(&out->text, ELLIPSIS);
	}
	buf_add_text(&out->text, fence);
}

void wording_link(struct wording *out, const char *url, const char *label)
{
	if (!url)
		buf_add_text(&out->text, label);
	else if (out->is_for_slack)
		buf_printf(&out->text, "<%s|%s>", url, label);
	else
		buf_printf(&out->text, "%s (%s)", label, url);
}

size_t wording_count_alike(const json_t *findings)
{
	const char *status = json_get_text(json_array_get(findings, 0), "status") ?: "";
	size_t count = 0;

	while (count < json_array_size(findings) &&
	       json_has_text(json_array_get(findings, count), "status", status))
		count++;
	return count;
}

/* Adds `before` and the member, if there is one. */
static void add_member(struct wording *out, const char *before, const json_t *object,
		       const char *key, size_t max_bytes)
{
	if (!json_get_text(object, key))
		return;
	buf_add_text(&out->text, before);
	wording_quote(out, json_get_text(object, key), max_bytes);
}

/* With three digits, and no exponent unless it is absurd. */
static void add_number(struct wording *out, const char *before, double value, const char *after)
{
	int decimals = isnormal(value) ? (int)MAX(0, MIN(2 - floor(log10(fabs(value))), 6)) : 0;

	if (fabs(value) < 1e12)
		buf_printf(&out->text, "%s%.*f%s", before, decimals, value, after);
	else
		buf_printf(&out->text, "%s%.3g%s", before, value, after);
}

/* Of a message or a finding. */
static void add_cost(struct wording *out, const json_t *object)
{
	double cores = json_get_measure(object, "delta_cores");

	add_number(out, cores < 0 ? "" : "+", cores, " cores");
	if (!json_get_text(object, "currency"))
		return;
	add_number(out, " (", json_get_measure(object, "cost_per_month"), " ");
	buf_printf(&out->text, "%.3s a month)", json_get_text(object, "currency"));
}

static void add_function(struct wording *out, const json_t *finding)
{
	if (json_has_text(finding, "pattern", "slowdown"))
		buf_add_text(&out->text, "everything");
	else
		wording_quote(out, json_get_text(finding, "function"), FUNCTION_BYTES);
}

static const char *prefix_of(const json_t *finding)
{
	static const char *const prefixes[][2] = {
		{ "acknowledged", "Acknowledged: " }, { "muted", "Muted: " },
		{ "expected", "Expected: " },	      { "false_alarm", "False alarm: " },
		{ "resolved", "Resolved: " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (json_has_text(finding, "status", prefixes[i][0]))
			return prefixes[i][1];
	return json_get_measure(finding, "reopened") > 0 ? "Back again: " : "";
}

void wording_summary(struct wording *out, const json_t *message)
{
	const json_t *findings = json_object_get(message, "findings");
	const json_t *first = json_array_get(findings, 0);
	size_t count = wording_count_alike(findings);

	buf_printf(&out->text, "%s%s",
		   json_is_true(json_object_get(message, "is_test")) ? "TEST: " : "",
		   prefix_of(first));
	if (count > 1)
		buf_printf(&out->text, "%zu CPU regressions", count);
	else
		buf_add_text(&out->text, "CPU regression");
	add_member(out, " in ", message, "service", NAME_BYTES);
	add_member(out, " ", message, "release", NAME_BYTES);
	buf_add_text(&out->text, count > 1 && !json_get_text(message, "service") ?
					 " in several services: " :
					 ": ");
	add_cost(out, message);
	buf_add_text(&out->text, count > 1 ? ", most in " : " in ");
	add_function(out, first);
	if (!json_get_text(message, "service"))
		add_member(out, " of ", first, "service", NAME_BYTES);
}

void wording_headline(struct wording *out, const json_t *finding)
{
	buf_add_text(&out->text, prefix_of(finding));
	add_function(out, finding);
	add_member(out, " in ", finding, "service", NAME_BYTES);
	add_member(out, " ", finding, "release", NAME_BYTES);
	buf_add_text(&out->text, ": ");
	add_cost(out, finding);
}

static void add_change(struct wording *out, const json_t *finding)
{
	if (json_has_text(finding, "pattern", "slowdown")) {
		add_number(out, "Change: ", 100 * json_get_measure(finding, "delta_normalised"),
			   "% more CPU than on the old release");
		return;
	}
	add_number(out, "Share: ", 100 * json_get_measure(finding, "share_before"), "%");
	add_number(out, " → ", 100 * json_get_measure(finding, "share_after"),
		   "% of the service's CPU");
}

static void add_origin(struct wording *out, const json_t *finding)
{
	if (json_has_text(finding, "pattern", "drift")) {
		buf_add_text(&out->text, "\nRelease: gradually, over several");
		add_member(out, " since ", finding, "previous_release", NAME_BYTES);
	} else if (json_get_text(finding, "release")) {
		buf_add_text(&out->text, "\nRelease: ");
		wording_quote(out, json_get_text(finding, "previous_release"), NAME_BYTES);
		add_member(out, " → ", finding, "release", NAME_BYTES);
	} else {
		buf_add_text(&out->text, "\nRelease: none; look at settings, traffic and data");
	}
	buf_printf(&out->text, "\nBegan: %.20s", json_get_text(finding, "time") ?: "unknown");
}

static void add_rollout(struct wording *out, const json_t *finding)
{
	double percent = 100 * json_get_measure(finding, "rollout");

	if (!(percent >= 1)) {
		buf_add_text(&out->text, "\nRollout: under 1% of the hosts");
		return;
	}
	buf_printf(&out->text, "\nRollout: %.0f%% of the hosts", MIN(percent, 100));
	if (percent < 100)
		add_number(out, ", so ", json_get_measure(finding, "delta_cores_now"),
			   " cores so far");
}

static void add_resolution(struct wording *out, const json_t *finding)
{
	static const char *const words[][2] = {
		{ "rolled_back", "rolled back" },
		{ "fixed", "fixed" },
		{ "recovered", "it went away without a release" },
		{ "replaced", "its release was replaced" },
		{ "withdrawn", "more data showed no such change" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (json_has_text(finding, "resolution", words[i][0]))
			buf_printf(&out->text, "\nEnded: %s", words[i][1]);
	add_member(out, " in ", finding, "fixed_in", NAME_BYTES);
	if (!json_has_text(finding, "status", "resolved"))
		buf_add_text(&out->text, ", but it keeps coming back");
}

static void add_feedback(struct wording *out, const json_t *finding)
{
	const json_t *feedback = json_object_get(finding, "feedback");

	if (!json_is_object(feedback) || json_has_text(finding, "status", "resolved"))
		return;
	buf_printf(&out->text, "\n%s%.20s", prefix_of(finding),
		   json_get_text(feedback, "at") ?: "");
	if (json_get_text(feedback, "until"))
		buf_printf(&out->text, " until %.20s", json_get_text(feedback, "until"));
	add_member(out, ", by ", feedback, "by", NAME_BYTES);
	add_member(out, ": ", feedback, "note", SENTENCE_BYTES);
}

void wording_facts(struct wording *out, const json_t *finding)
{
	add_change(out, finding);
	buf_add_text(&out->text, "\nCost: ");
	add_cost(out, finding);
	buf_add_text(&out->text, " on all hosts");
	add_origin(out, finding);
	(json_has_text(finding, "state", "open") ? add_rollout : add_resolution)(out, finding);
	add_feedback(out, finding);
}

static void add_commit(struct wording *out, const json_t *commit)
{
	char hash[11];

	snprintf(hash, sizeof(hash), "%s", json_get_text(commit, "commit") ?: "");
	wording_link(out, json_get_text(commit, "url"), hash);
	add_member(out, " ", commit, "subject", SENTENCE_BYTES);
}

static void add_suspect(struct wording *out, const json_t *suspect)
{
	buf_printf(&out->text, "\n%.0f%% ",
		   floor(100 * fmin(fabs(json_get_measure(suspect, "confidence")), 1)));
	add_commit(out, suspect);
}

void wording_suspects(struct wording *out, const json_t *finding)
{
	const json_t *suspects = json_object_get(finding, "suspects");
	double best = json_get_measure(json_array_get(suspects, 0), "confidence");
	const char *comparison = json_get_text(json_object_get(finding, "range"), "url");

	if (json_is_object(json_object_get(finding, "confirmed"))) {
		buf_add_text(&out->text, "Confirmed by bisection:\n");
		add_commit(out, json_object_get(finding, "confirmed"));
		return;
	}
	if (!json_array_size(suspects)) {
		buf_add_text(&out->text, "No suspects");
		add_member(out, ": ", finding, "source_problem", SENTENCE_BYTES);
		return;
	}
	buf_add_text(&out->text,
		     best >= BLAME_CONFIDENCE ? "Suspects:" : "No commit is blamed. Candidates:");
	for (size_t i = 0; i < MIN(json_array_size(suspects), SHOWN_SUSPECTS); i++)
		add_suspect(out, json_array_get(suspects, i));
	if (comparison && json_array_size(suspects) > 1) {
		buf_add_u8(&out->text, '\n');
		wording_link(out, comparison, "All changes of the release");
	}
}
