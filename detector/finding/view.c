#include "detector/finding/view.h"

#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/http_client.h"
#include "base/text.h"
#include "schema/limits.h"

/* A twelfth of a year, as cloud providers bill it. */
#define HOURS_IN_MONTH 730

const char *const finding_status_names[] = { "firing",	    "acknowledged", "muted", "expected",
					     "false_alarm", "resolved",	    NULL };

static int parse_currency(const char *text, void *field, struct error *error)
{
	if (strlen(text) != 3 || text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
		return error_set(error, -EINVAL, "'%.60s' is not a code such as USD or EUR", text);
	*(const char **)field = text;
	return 0;
}

static int parse_commit_url(const char *text, void *field, struct error *error)
{
	if (!strstr(text, "{commit}"))
		return error_set(error, -EINVAL, "the pattern lacks {commit}");
	return parse_link(text, field, error);
}

#define FIELD(name) offsetof(struct view_options, name)
const struct setting view_settings[] = {
	{ "core-price", parse_number, FIELD(core_price), NULL,
	  "what one core costs for an hour, to show costs in money" },
	{ "currency", parse_currency, FIELD(currency), "USD", "of --core-price", "CODE" },
	{ "commit-url", parse_commit_url, FIELD(commit_url), NULL,
	  "links commits by a pattern with {commit}, {host} and {path}", "URL" },
	{},
};

/* Under a repository's web address. GitHub's also serves Gitea, and redirects on GitLab. */
static const struct layout {
	const char *mark, *commit, *comparison;
} layouts[] = {
	{ "://gitlab.", "/-/commit/", "/-/compare/" },
	{ "://bitbucket.org/", "/commits/", NULL },
	{ "://", "/commit/", "/compare/" },
};

static const struct layout *layout_of(const char *address)
{
	for (size_t i = 0; address && i < ARRAY_SIZE(layouts); i++)
		if (strstr(address, layouts[i].mark))
			return &layouts[i];
	return NULL;
}

/* address is NULL if the repository has none, and then so is a link that needs it. */
static json_t *fill_pattern(const char *pattern, const char *address, const char *commit)
{
	AUTO_FREE char *host = layout_of(address) ? xstrdup(strstr(address, "://") + 3) : NULL;
	char *path = host;

	strsep(&path, "/");

	const char *const parts[][2] = { { "{commit}", commit },
					 { "{host}", host },
					 { "{path}", path } };
	AUTO_CLEAR(buf) struct buf link = {};

	while (*pattern) {
		size_t i = 0;

		while (i < ARRAY_SIZE(parts) && !text_starts_with(pattern, parts[i][0]))
			i++;
		if (i == ARRAY_SIZE(parts)) {
			buf_add_u8(&link, (uint8_t)*pattern++);
			continue;
		}
		if (!parts[i][1])
			return json_null();
		buf_add_text(&link, parts[i][1]);
		pattern += strlen(parts[i][0]);
	}
	return link.size <= LIMIT_LINK_BYTES ? json_text(buf_text(&link)) : json_null();
}

static json_t *commit_link(const char *address, const char *commit, const char *pattern)
{
	const struct layout *layout = layout_of(address);

	if (pattern)
		return fill_pattern(pattern, address, commit);
	return layout && commit ? json_sprintf("%s%s%s", address, layout->commit, commit) :
				  json_null();
}

static void add_links(json_t *finding, const char *pattern)
{
	json_t *range = json_object_get(finding, "range"), *suspect;
	json_t *confirmed = json_object_get(finding, "confirmed");
	const char *address = json_get_text(range, "repo_url");
	const char *good = json_get_text(range, "good"), *bad = json_get_text(range, "bad");
	const struct layout *layout = pattern ? NULL : layout_of(address);
	size_t i;

	json_array_foreach(json_object_get(finding, "suspects"), i, suspect) json_object_set_new(
		suspect, "url", commit_link(address, json_get_text(suspect, "commit"), pattern));
	json_object_set_new(confirmed, "url",
			    commit_link(address, json_get_text(confirmed, "commit") ?: "",
					pattern));
	json_object_set_new(range, "url",
			    layout && layout->comparison && good && bad ?
				    json_sprintf("%s%s%s...%s", address, layout->comparison, good,
						 bad) :
				    json_null());
}

static void add_costs(json_t *finding, const struct view_options *options)
{
	double cores = json_get_measure(finding, "delta_cores");

	json_object_set_new(finding, "delta_cores_now",
			    json_measure(cores * json_get_measure(finding, "rollout")));
	json_object_set_new(finding, "cost_per_month",
			    json_measure(cores * HOURS_IN_MONTH * (options->core_price ?: NAN)));
	json_object_set_new(finding, "currency",
			    json_text(options->core_price ? options->currency : NULL));
}

enum finding_status status_when_open(const struct feedback *feedback, const json_t *finding,
				     int64_t now)
{
	const struct feedback_entry *entry = feedback_in_force(feedback, finding, now);

	return entry ? (enum finding_status)entry->action : STATUS_FIRING;
}

void view_complete(json_t *finding, const struct feedback *feedback,
		   const struct view_options *options, int64_t now)
{
	enum finding_status status = json_has_text(finding, "state", "open") ?
					     status_when_open(feedback, finding, now) :
					     STATUS_RESOLVED;

	json_object_set_new(finding, "status",
			    json_text(json_has_text(finding, "kind", "regression") ?
					      finding_status_names[status] :
					      NULL));
	json_object_set_new(finding, "feedback",
			    feedback_entry_view(feedback_in_force(feedback, finding, now)));
	add_costs(finding, options);
	add_links(finding, options->commit_url);
}

void view_add_history(json_t *finding, const struct feedback *feedback)
{
	json_t *history = json_array();

	LIST_EACH(entry, &feedback->history)
		json_array_append_new(history, feedback_entry_view(entry));
	json_object_set_new(finding, "feedback_history", history);
}
