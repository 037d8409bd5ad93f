/* One finding's evidence: as JSON for the page, and with the finding as a page of its own. */
#include "api/page/report.h"
#include "api/questions.h"
#include "api/questions/evidence.h"
#include "api/questions/findings.h"

struct values {
	const char *id;
	struct view_options view;
};

static const struct setting settings[] = {
	{ "id", parse_text, offsetof(struct values, id), NULL,
	  "a finding's id, or its first digits", "ID", .required = true },
	{},
};

static int answer_evidence(const void *context, struct store *store, struct answer *answer,
			   struct error *error)
{
	const struct values *values = context;
	AUTO(json) json_t *finding = NULL;

	return findings_find(store, values->id, false, &finding, error) ?:
		       evidence_gather(finding, store, &answer->json, error);
}

const struct question evidence_question = {
	.name = "evidence",
	.answer = answer_evidence,
	.values_size = sizeof(struct values),
	.tables = { { settings } },
};

static int answer_report(const void *context, struct store *store, struct answer *answer,
			 struct error *error)
{
	const struct values *values = context;
	AUTO(json) json_t *finding = NULL;
	AUTO(json) json_t *evidence = NULL;
	int err = findings_find(store, values->id, true, &finding, error);

	if (!err)
		err = findings_complete(store, finding, true, &values->view, error);
	if (!err)
		err = evidence_gather(finding, store, &evidence, error);
	if (err)
		return err;

	AUTO(json) json_t *content = json_pack("{sO sO}", "finding", finding, "evidence", evidence);
	html_report_write("finding", content, answer->stream);
	answer->type = HTML_TYPE;
	return 0;
}

const struct question report_question = {
	.name = "report",
	.answer = answer_report,
	.values_size = sizeof(struct values),
	.tables = { { settings }, { view_settings, offsetof(struct values, view) } },
	.is_download = true,
};
