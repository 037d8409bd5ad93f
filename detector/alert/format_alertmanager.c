/* Labels are an alert's identity, so whatever can change, a function's name too, is an annotation.
 */
#include <math.h>
#include <string.h>

#include "base/timestamp.h"
#include "detector/alert/formats.h"
#include "detector/alert/wording.h"

#define FUNCTION_BYTES 1000
/* Long enough for the usual group_wait. */
#define TEST_LEASE_S (5 * MINUTE_S)

static void copy_text(json_t *to, const char *name, const json_t *from, const char *key)
{
	if (json_get_text(from, key))
		json_object_set(to, name, json_object_get(from, key));
}

static json_t *labels_of(const json_t *message, const json_t *finding)
{
	json_t *labels = json_copy(json_object_get(message, "labels"));

	json_object_set_new(labels, "alertname", json_string("CPURegression"));
	copy_text(labels, "severity", message, "severity");
	copy_text(labels, "service", finding, "service");
	copy_text(labels, "release", finding, "release");
	copy_text(labels, "finding", finding, "id");
	return labels;
}

static json_t *annotations_of(const json_t *finding)
{
	static const char *const texts[] = { "status", "resolution", "previous_release", "currency",
					     "url" };
	static const char *const numbers[] = { "share_before",	  "share_after",    "delta_cores",
					       "delta_cores_now", "cost_per_month", "rollout" };
	AUTO_CLEAR(wording) struct wording words = {};
	json_t *annotations = json_object();

	wording_headline(&words, finding);
	json_object_set_new(annotations, "summary", wording_take(&words));
	wording_facts(&words, finding);
	buf_add_u8(&words.text, '\n');
	wording_suspects(&words, finding);
	json_object_set_new(annotations, "description", wording_take(&words));
	wording_quote(&words, json_get_text(finding, "function"), FUNCTION_BYTES);
	json_object_set_new(annotations, "function", wording_take(&words));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		copy_text(annotations, texts[i], finding, texts[i]);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (isfinite(json_get_measure(finding, numbers[i])))
			json_object_set_new(annotations, numbers[i],
					    json_sprintf("%.6g",
							 json_get_measure(finding, numbers[i])));
	return annotations;
}

static json_t *alert_of(const json_t *message, const json_t *finding, int64_t now, int64_t lease_s)
{
	const char *status = json_get_text(finding, "status");
	bool is_live = !strcmp(status, "firing") || !strcmp(status, "acknowledged");
	int64_t start = now;

	timestamp_parse(json_get_text(finding, "announced_at"), now, DATE_ORDER_UNKNOWN, &start,
			NULL);

	/* It refuses an end before the start, which a clock that was set back would give. */
	json_t *alert = json_pack("{so so so so}", "labels", labels_of(message, finding),
				  "annotations", annotations_of(finding), "startsAt",
				  json_time(MIN(start, now)), "endsAt",
				  json_time(is_live ? now + lease_s : now));
	copy_text(alert, "generatorURL", finding, "url");
	return alert;
}

json_t *format_alertmanager(const json_t *message, int64_t now, int64_t resend_s)
{
	bool is_test = json_is_true(json_object_get(message, "is_test"));
	int64_t lease_s = is_test ? TEST_LEASE_S : ALERTMANAGER_LEASE_RESENDS * resend_s;
	json_t *alerts = json_array(), *finding;
	size_t i;

	json_array_foreach(json_object_get(message, "findings"), i, finding)
		json_array_append_new(alerts, alert_of(message, finding, now, lease_s));
	return alerts;
}
