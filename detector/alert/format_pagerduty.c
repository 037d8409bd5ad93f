/* PagerDuty takes 1,024 characters of summary, 255 of dedup_key, and 512 KB in all. */
#include <string.h>

#include "detector/alert/formats.h"
#include "detector/alert/wording.h"

#define DETAILED_FINDINGS 20
#define LINKED_SUSPECTS 3
#define SUBJECT_BYTES 120

static void add_link(json_t *links, const json_t *object, json_t *text)
{
	AUTO(json) json_t *label = text;

	if (json_get_text(object, "url"))
		json_array_append_new(links,
				      json_pack("{ss sO}", "href", json_get_text(object, "url"),
						"text", label));
}

static json_t *links_of(const json_t *message)
{
	const json_t *first = json_array_get(json_object_get(message, "findings"), 0);
	json_t *confirmed = json_object_get(first, "confirmed");
	AUTO(json)
	json_t *suspects = json_is_object(confirmed) ?
				   json_pack("[O]", confirmed) :
				   json_incref(json_object_get(first, "suspects"));
	AUTO_CLEAR(wording) struct wording words = {};
	json_t *links = json_array();

	add_link(links, message, json_string("Graphs, diff and actions"));
	for (size_t i = 0; i < MIN(json_array_size(suspects), LINKED_SUSPECTS); i++) {
		const json_t *suspect = json_array_get(suspects, i);

		buf_printf(&words.text, "Commit %.10s: ", json_get_text(suspect, "commit") ?: "");
		wording_quote(&words, json_get_text(suspect, "subject"), SUBJECT_BYTES);
		add_link(links, suspect, wording_take(&words));
	}
	return links;
}

/* It shows the members as a table, sorted by name. */
static json_t *details_of(const json_t *message)
{
	const json_t *findings = json_object_get(message, "findings");
	size_t count = json_array_size(findings);
	json_t *details = json_copy(json_object_get(message, "labels"));
	AUTO_CLEAR(wording) struct wording words = {};

	for (size_t i = 0; i < MIN(count, DETAILED_FINDINGS); i++) {
		const json_t *finding = json_array_get(findings, i);
		AUTO_FREE char *name = xasprintf("%02zu: finding %s", i + 1,
						 json_get_text(finding, "id"));

		wording_headline(&words, finding);
		buf_add_u8(&words.text, '\n');
		wording_facts(&words, finding);
		buf_add_u8(&words.text, '\n');
		wording_suspects(&words, finding);
		if (json_get_text(finding, "url"))
			buf_printf(&words.text, "\n%s", json_get_text(finding, "url"));
		json_object_set_new(details, name, wording_take(&words));
	}
	if (count > DETAILED_FINDINGS)
		json_object_set_new(details, "further findings",
				    json_integer((json_int_t)(count - DETAILED_FINDINGS)));
	return details;
}

static void add_trigger(json_t *event, const json_t *message)
{
	json_t *payload = json_pack("{ss ss ss ss so}", "summary",
				    json_get_text(message, "summary"), "source",
				    json_get_text(message, "service") ?: "stackshift", "severity",
				    json_get_text(message, "severity"), "class", "cpu_regression",
				    "custom_details", details_of(message));

	json_object_set_new(event, "payload", payload);
	json_object_set_new(event, "links", links_of(message));
	json_object_set_new(event, "client", json_string("stackshift"));
	if (json_get_text(message, "url"))
		json_object_set(event, "client_url", json_object_get(message, "url"));
}

json_t *format_pagerduty(const json_t *message, const char *routing_key)
{
	const json_t *first = json_array_get(json_object_get(message, "findings"), 0);
	const char *status = json_get_text(message, "status");
	bool is_firing = !strcmp(status, "firing");

	/* A trigger would page again if someone has resolved the incident by hand. */
	if (is_firing && strcmp(json_get_text(first, "status"), "firing") != 0)
		return NULL;

	json_t *event = json_pack("{so ss so}", "routing_key", json_text(routing_key),
				  "event_action",
				  is_firing			  ? "trigger" :
				  !strcmp(status, "acknowledged") ? "acknowledge" :
								    "resolve",
				  "dedup_key",
				  json_sprintf("stackshift-%s", json_get_text(message, "key")));
	if (is_firing)
		add_trigger(event, message);
	return event;
}
