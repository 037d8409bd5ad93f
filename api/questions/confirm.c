/* What a bisection has shown of a finding. */
#include <math.h>
#include <string.h>

#include "api/questions.h"
#include "api/questions/findings.h"
#include "base/clock.h"
#include "base/number.h"
#include "detector/finding/confirmation.h"
#include "detector/source/repo.h"
#include "schema/limits.h"

struct values {
	const char *id, *commit, *subject, *metric, *by;
	const char *change; /* checked, but kept as text to tell none from 0 */
	struct view_options view;
};

static int parse_hash(const char *text, void *field, struct error *error)
{
	if (strlen(text) != COMMIT_TEXT_SIZE - 1 || text[strspn(text, "0123456789abcdef")])
		return error_set(error, -EINVAL, "'%.60s' is not a full hash in lower case", text);
	return parse_text(text, field, error);
}

static int parse_short(const char *text, void *field, struct error *error)
{
	if (strlen(text) > LIMIT_LABEL_BYTES)
		return error_set(error, -EINVAL, "it is longer than %u bytes", LIMIT_LABEL_BYTES);
	*(const char **)field = *text ? text : NULL;
	return 0;
}

static int parse_change(const char *text, void *field, struct error *error)
{
	double ignored;

	if (!number_parse(text, '.', &ignored))
		return error_set(error, -EINVAL, "'%.60s' is not a number", text);
	return parse_text(text, field, error);
}

#define FIELD(name) offsetof(struct values, name)
static const struct setting settings[] = {
	{ "id", parse_text, FIELD(id), NULL, "a finding's id, or its first digits",
	  .required = true },
	{ "commit", parse_hash, FIELD(commit), NULL, "the one that causes it", .required = true },
	{ "subject", parse_short, FIELD(subject), NULL, "of that commit" },
	{ "metric", parse_short, FIELD(metric), NULL, "what was measured" },
	{ "change", parse_change, FIELD(change), NULL,
	  "of the metric at that commit, as a fraction" },
	{ "by", parse_short, FIELD(by), NULL, "who measured it" },
	{},
};

static int confirm(const void *context, struct store *store, struct answer *answer,
		   struct error *error)
{
	const struct values *values = context;
	int64_t now = clock_unix_s();
	double change = NAN;

	if (values->change)
		number_parse(values->change, '.', &change);

	AUTO(json)
	json_t *confirmed = json_pack("{ss so so so so so}", "commit", values->commit, "subject",
				      json_text(values->subject), "metric",
				      json_text(values->metric), "change", json_measure(change),
				      "by", json_text(values->by), "at", json_time(now));
	int err = findings_find(store, values->id, false, &answer->json, error);

	err = err ?: confirmation_write(store, answer->json, now, confirmed, error);
	return err ?: findings_complete(store, answer->json, false, &values->view, error);
}

const struct question confirm_question = {
	.name = "confirm",
	.answer = confirm,
	.values_size = sizeof(struct values),
	.tables = { { settings }, { view_settings, FIELD(view) } },
	.writes = true,
	.is_for_oncall = true,
};
