/* What the detector has found: after a pass, as it stands, and one finding in full. */
#include "api/questions/findings.h"

#include <string.h>

#include "api/questions.h"
#include "base/clock.h"
#include "detector/detector.h"
#include "detector/finding/confirmation.h"
#include "detector/finding/finding.h"
#include "store/catalog.h"

/* Fewer digits would soon name another finding. */
#define MIN_ID_DIGITS 4

static const char *const kinds[] = { "regression", "improvement", "cost_shift", "transient", NULL };
static const char *const states[] = { "open", "resolved", NULL };

static int parse_kind(const char *text, void *field, struct error *error)
{
	*(const char **)field = text;
	return MIN(parse_choice(text, kinds, error), 0);
}

static int parse_state(const char *text, void *field, struct error *error)
{
	*(const char **)field = text;
	return MIN(parse_choice(text, states, error), 0);
}

static int parse_status(const char *text, void *field, struct error *error)
{
	*(const char **)field = text;
	return MIN(parse_choice(text, finding_status_names, error), 0);
}

struct values {
	const char *service, *kind, *state, *status, *id;
	int64_t from;
	struct detector_options options;
	struct view_options view;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting list_settings[] = {
	{ "service", parse_text, FIELD(service), NULL, "list only this service's findings",
	  "NAME" },
	{ "kind", parse_kind, FIELD(kind), NULL,
	  "list only: regression, improvement, cost_shift or transient", "KIND" },
	{ "state", parse_state, FIELD(state), NULL, "list only: open or resolved", "STATE" },
	{ "status", parse_status, FIELD(status), NULL,
	  "list only regressions that are: firing, acknowledged, muted, expected, false_alarm or resolved",
	  "STATUS" },
	{ "from", parse_timestamp, FIELD(from), NULL, "list only changes since this time" },
	{},
};

static const struct setting explain_settings[] = {
	{ "id", parse_text, FIELD(id), NULL, "a finding's id, or its first digits", "ID",
	  .required = true },
	{},
};

int findings_complete(struct store *store, json_t *finding, bool is_whole,
		      const struct view_options *options, struct error *error)
{
	AUTO_CLEAR(feedback) struct feedback feedback = {};
	int err = feedback_read(store, json_get_text(finding, "id") ?: "?", &feedback, error);

	err = err ?: confirmation_add_to(store, finding, error);
	if (err)
		return err;
	view_complete(finding, &feedback, options, clock_unix_s());
	if (is_whole)
		view_add_history(finding, &feedback);
	return 0;
}

struct listing {
	const struct values *values;
	struct store *store;
	json_t *findings;
	struct error *error;
};

static bool matches(const json_t *finding, const char *key, const char *wanted)
{
	return !wanted || !strcasecmp(json_get_text(finding, key) ?: "", wanted);
}

static int add_finding(void *context, const struct record *record)
{
	const struct listing *listing = context;
	const struct values *values = listing->values;
	AUTO(json) json_t *finding = NULL;
	int err = finding_view(record->body, false, &finding, listing->error);

	if (err || !matches(finding, "kind", values->kind) ||
	    !matches(finding, "state", values->state))
		return err;
	err = findings_complete(listing->store, finding, false, &values->view, listing->error);
	if (!err && matches(finding, "status", values->status))
		json_array_append(listing->findings, finding);
	return err;
}

/* A mistyped name must not read as an all-clear. */
static int check_service(const char *name, struct store *store, struct error *error)
{
	AUTO_CLEAR(release_list) struct release_list releases = {};
	int err = name ? store_list_releases(store, name, &releases, error) : 0;

	if (!err && name && !releases.count)
		return error_set(
			error, -ENOENT,
			"there is no service '%.100s'; `stackshift release list` shows what there is",
			name);
	return err;
}

static int list_findings(const void *context, struct store *store, struct answer *answer,
			 struct error *error)
{
	const struct values *values = context;
	struct records_query query = { COLLECTION_FINDINGS, values->service, NULL,
				       values->from ?: INT64_MIN, INT64_MAX };

	answer->json = json_array();

	int err = store_scan_records(store, &query, add_finding,
				     &(struct listing){ values, store, answer->json, error },
				     error);
	if (err || json_array_size(answer->json))
		return err;
	answer_note(answer, "no findings");
	return check_service(values->service, store, error);
}

const struct question findings_question = { "findings",
					    list_findings,
					    sizeof(struct values),
					    { { list_settings }, { view_settings, FIELD(view) } } };

static int detect(const void *context, struct store *store, struct answer *answer,
		  struct error *error)
{
	const struct values *values = context;
	struct detector_options options = values->options;

	options.retry_sources = true;
	return detector_pass(store, &options, NULL, error) ?:
		       list_findings(values, store, answer, error);
}

const struct question detect_question = { "detect",
					  detect,
					  sizeof(struct values),
					  { { detector_settings, FIELD(options) },
					    { list_settings },
					    { view_settings, FIELD(view) } },
					  .writes = true };

struct search {
	size_t count;
	char *body; /* of the first */
};

static int keep_first(void *context, const struct record *record)
{
	struct search *search = context;

	if (!search->count++)
		search->body = xstrdup(record->body);
	return 0;
}

int findings_find(struct store *store, const char *id, bool is_whole, json_t **out,
		  struct error *error)
{
	struct records_query query = { COLLECTION_FINDINGS, NULL, id, INT64_MIN, INT64_MAX };
	struct search search = {};
	int err = strlen(id) < MIN_ID_DIGITS ?
			  0 :
			  store_scan_records(store, &query, keep_first, &search, error);
	AUTO_FREE char *body = search.body;

	if (err)
		return err;
	if (!search.count)
		return error_set(error, -ENOENT,
				 "there is no finding '%.100s'; `stackshift detect` lists them",
				 id);
	if (search.count > 1)
		return error_set(error, -EINVAL, "%zu findings begin with '%s'; give more digits",
				 search.count, id);
	return finding_view(body, is_whole, out, error);
}

static int explain(const void *context, struct store *store, struct answer *answer,
		   struct error *error)
{
	const struct values *values = context;

	return findings_find(store, values->id, true, &answer->json, error) ?:
		       findings_complete(store, answer->json, true, &values->view, error);
}

const struct question explain_question = { "explain",
					   explain,
					   sizeof(struct values),
					   { { explain_settings },
					     { view_settings, FIELD(view) } } };
