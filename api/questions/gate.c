/* A canary's verdict. */
#include "detector/gate.h"

#include "api/questions.h"

#define FIELD(name) offsetof(struct gate_query, name)
static const struct setting settings[] = {
	{ "service", parse_text, FIELD(service), NULL, "the service", "NAME", .required = true },
	{ "baseline", parse_text, FIELD(baseline), NULL, "the release to compare with", "RELEASE",
	  .required = true },
	{ "candidate", parse_text, FIELD(candidate), NULL, "the release to judge", "RELEASE",
	  .required = true },
	{ "tolerance", parse_fraction, FIELD(tolerance), "0.01",
	  "the rise in a function's share of the service that passes" },
	{ "warm-up", parse_seconds_or_auto, FIELD(options.warm_up_s), "auto",
	  "ignored after a deploy; 10m at the usual grain", "DURATION" },
	{ "hold", parse_seconds_or_auto, FIELD(options.hold_s), "auto",
	  "how long the candidate must have run since; 45m at the usual grain", "DURATION" },
	{},
};

static int gate(const void *values, struct store *store, struct answer *answer, struct error *error)
{
	return gate_judge(store, values, &answer->json, error);
}

const struct question gate_question = { "gate", gate, sizeof(struct gate_query), { { settings } } };
