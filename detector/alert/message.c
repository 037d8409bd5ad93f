#include "detector/alert/message.h"

#include <string.h>

#include "detector/alert/wording.h"

#define TEST_ID "test"

static json_t *link_to(const struct alert_route *route, const char *finding_id)
{
	const char *base = route->shared.public_url;

	if (!base)
		return json_null();
	return finding_id && strcmp(finding_id, TEST_ID) != 0 ?
		       json_sprintf("%s/findings/%s", base, finding_id) :
		       json_sprintf("%s/", base);
}

static json_t *describe_alert(const struct alert_route *route, const struct outbox *outbox,
			      const struct alert *alert)
{
	json_t *finding = json_copy(alert->finding);

	json_object_set_new(finding, "status", json_string(finding_status_names[alert->status]));
	json_object_set_new(finding, "url", link_to(route, alert->id));
	json_object_set_new(finding, "announced_at",
			    json_time(outbox_find(outbox, alert->id)->opened_at));
	return finding;
}

static json_t *describe_labels(const struct route_options *options)
{
	json_t *labels = json_object();

	LIST_EACH(label, &options->labels) {
		size_t length = strcspn(*label, "=");

		json_object_setn_new(labels, *label, length, json_text(*label + length + 1));
	}
	return labels;
}

/* The member that all the findings agree on, or null. */
static json_t *common(const json_t *findings, const char *key)
{
	json_t *first = json_object_get(json_array_get(findings, 0), key);

	for (size_t i = 1; i < json_array_size(findings); i++)
		if (!json_equal(first, json_object_get(json_array_get(findings, i), key)))
			return json_null();
	return first ? json_incref(first) : json_null();
}

/* Over the findings that have the status of the first, which is what the summary is about. */
static json_t *sum(const json_t *findings, const char *key)
{
	double total = 0;

	for (size_t i = 0; i < wording_count_alike(findings); i++)
		total += json_get_measure(json_array_get(findings, i), key);
	return json_measure(total);
}

static void add_totals(json_t *message, const json_t *findings)
{
	static const char *const shared[] = { "release", "previous_release" };
	static const char *const sums[] = { "delta_cores", "delta_cores_now", "cost_per_month" };

	json_object_set_new(message, "service", common(findings, "service"));
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		json_object_set_new(message, shared[i],
				    json_get_text(message, "service") ?
					    common(findings, shared[i]) :
					    json_null());
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		json_object_set_new(message, sums[i], sum(findings, sums[i]));
	json_object_set_new(message, "currency", common(findings, "currency"));
}

json_t *message_new(const struct alert_route *route, const struct outbox *outbox,
		    const struct notice *notice, uint64_t id)
{
	json_t *findings = json_array();
	json_t *message = json_pack("{si so ss ss sb ss ss so}", "version", MESSAGE_VERSION, "id",
				    json_id(id), "key", notice->key, "status",
				    finding_status_names[notice->status], "is_test",
				    !strcmp(notice->key, TEST_ID), "route", route->name, "severity",
				    route->options.severity, "labels",
				    describe_labels(&route->options));
	AUTO_CLEAR(wording) struct wording summary = {};

	LIST_EACH(alert, &notice->news)
		json_array_append_new(findings, describe_alert(route, outbox, *alert));
	add_totals(message, findings);
	json_object_set_new(message, "url",
			    link_to(route, json_get_text(message, "service") ?
						   notice->news.items[0]->id :
						   NULL));
	json_object_set_new(message, "findings", findings);
	wording_summary(&summary, message);
	json_object_set_new(message, "summary", wording_take(&summary));
	return message;
}

/* With every field of a real one, for a receiver that checks them. */
static json_t *made_up_finding(bool is_resolved, int64_t now)
{
	static const char *const times[] = { "time", "detected_at", "measured_from",
					     "measured_to" };
	static const char *const absent[] = { "file",	   "variant",	     "module",	"range",
					      "confirmed", "source_problem", "fixed_in" };
	static const struct {
		const char *name;
		double value;
	} measures[] = {
		{ "share_before", 0.04 },
		{ "share_after", 0.06 },
		{ "self_share_before", 0.04 },
		{ "self_share_after", 0.06 },
		{ "gcpu_before", 0.004 },
		{ "gcpu_after", 0.006 },
		{ "delta_gcpu", 0.002 },
		{ "delta_gcpu_low", 0.0018 },
		{ "delta_gcpu_high", 0.0022 },
		{ "delta_normalised", 0.02 },
		{ "delta_normalised_low", 0.018 },
		{ "delta_normalised_high", 0.022 },
		{ "delta_cores", 2 },
		{ "delta_cores_low", 1.8 },
		{ "delta_cores_high", 2.2 },
	};
	json_t *finding = json_pack("{ss ss ss so so ss ss ss ss ss ss sf si si si s[]}", "id",
				    TEST_ID, "kind", "regression", "state",
				    is_resolved ? "resolved" : "open", "resolution",
				    json_text(is_resolved ? "rolled_back" : NULL), "resolved_at",
				    json_time_or_null(is_resolved ? now : 0), "service",
				    "stackshift-test", "function", "example_function", "release",
				    "v2", "previous_release", "v1", "pattern", "step", "measure",
				    "self", "rollout", is_resolved ? 0 : 0.5, "reopened", 0,
				    "samples_before", 4000, "samples_after", 6000, "suspects");

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		json_object_set_new(finding, times[i], json_time(now));
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		json_object_set_new(finding, absent[i], json_null());
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		json_object_set_new(finding, measures[i].name, json_real(measures[i].value));
	return finding;
}

json_t *message_new_test(const struct alert_route *route, bool is_resolved, int64_t now)
{
	AUTO(json) json_t *finding = made_up_finding(is_resolved, now);
	const struct alert alert = { TEST_ID,
				     .status = is_resolved ? STATUS_RESOLVED : STATUS_FIRING,
				     .finding = finding };
	const struct alert *news = &alert;
	const struct notice notice = { TEST_ID, alert.status, { &news, 1 } };
	AUTO_CLEAR(outbox) struct outbox outbox = {};

	view_complete(finding, &(struct feedback){}, &route->shared.view, now);

	uint64_t id = outbox_begin(&outbox, &notice, now);
	return message_new(route, &outbox, &notice, id);
}
