/* What the detector has found: after a pass, as it stands, and one finding in full. */
#include <string.h>

#include "api/questions.h"
#include "detector/detector.h"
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

struct values {
	const char *service, *kind, *state, *id;
	int64_t from;
	struct detector_options options;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting list_settings[] = {
	{ "service", parse_text, FIELD(service), NULL, "list only this service's findings",
	  "NAME" },
	{ "kind", parse_kind, FIELD(kind), NULL,
	  "list only: regression, improvement, cost_shift or transient", "KIND" },
	{ "state", parse_state, FIELD(state), NULL, "list only: open or resolved", "STATE" },
	{ "from", parse_timestamp, FIELD(from), NULL, "list only changes since this time" },
	{},
};

static const struct setting explain_settings[] = {
	{ "id", parse_text, FIELD(id), NULL, "a finding's id, or its first digits", "ID",
	  .required = true },
	{},
};

struct listing {
	const struct values *values;
	json_t *findings;
	struct error *error;
};

static bool matches(const json_t *finding, const char *key, const char *wanted)
{
	return !wanted || !strcmp(json_get_text(finding, key) ?: "", wanted);
}

static int add_finding(void *context, const struct record *record)
{
	const struct listing *listing = context;
	AUTO(json) json_t *finding = NULL;
	int err = finding_view(record->body, listing->values->id, &finding, listing->error);

	if (!err && matches(finding, "kind", listing->values->kind) &&
	    matches(finding, "state", listing->values->state))
		json_array_append(listing->findings, finding);
	return err;
}

static int read_findings(const struct values *values, struct store *store, json_t *findings,
			 struct error *error)
{
	struct records_query query = { COLLECTION_FINDINGS, values->service, values->id,
				       values->from ?: INT64_MIN, INT64_MAX };

	return store_scan_records(store, &query, add_finding,
				  &(struct listing){ values, findings, error }, error);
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

	answer->json = json_array();

	int err = read_findings(values, store, answer->json, error);
	if (err || json_array_size(answer->json))
		return err;
	answer_note(answer, "no findings");
	return check_service(values->service, store, error);
}

const struct question findings_question = {
	"findings", list_findings, sizeof(struct values), { { list_settings } }
};

static int detect(const void *context, struct store *store, struct answer *answer,
		  struct error *error)
{
	const struct values *values = context;
	struct detector_options options = values->options;

	options.retry_sources = true;
	return detector_pass(store, &options, error) ?: list_findings(values, store, answer, error);
}

const struct question detect_question = { "detect",
					  detect,
					  sizeof(struct values),
					  { { detector_settings, FIELD(options) },
					    { list_settings } },
					  .writes = true };

static int explain(const void *context, struct store *store, struct answer *answer,
		   struct error *error)
{
	const struct values *values = context;
	AUTO(json) json_t *findings = json_array();
	int err = strlen(values->id) < MIN_ID_DIGITS ?
			  0 :
			  read_findings(values, store, findings, error);

	if (err)
		return err;
	if (!json_array_size(findings))
		return error_set(error, -ENOENT,
				 "there is no finding '%.100s'; `stackshift detect` lists them",
				 values->id);
	if (json_array_size(findings) > 1)
		return error_set(error, -EINVAL, "%zu findings begin with '%s'; give more digits",
				 json_array_size(findings), values->id);
	answer->json = json_incref(json_array_get(findings, 0));
	return 0;
}

const struct question explain_question = {
	"explain", explain, sizeof(struct values), { { explain_settings } }
};
