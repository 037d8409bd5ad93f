#include "detector/finding/finding.h"

#include <inttypes.h>
#include <string.h>

static const char *const kind_names[] = { "regression", "improvement", "cost_shift", "transient" };

const char *finding_kind_name(enum finding_kind kind)
{
	return kind_names[kind];
}

static int parse_record(const char *body, json_t **out, struct error *error)
{
	AUTO(json) json_t *json = json_loads(body, 0, NULL);
	json_int_t version =
		json_integer_value(json_object_get(json_object_get(json, "memory"), "version"));

	if (version < 1)
		return error_set(error, -EBADMSG,
				 "a stored finding is damaged; run `stackshift check`");
	if (version > FINDING_VERSION)
		return error_set(error, -EPROTO,
				 "a newer stackshift wrote these findings; upgrade this one");
	*out = MOVE(json);
	return 0;
}

struct reading {
	const struct calendar *calendar;
	struct finding_list *list;
	struct error *error;
};

static void read_parts(const json_t *json, struct part_list *parts)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json, i, part) * LIST_ADD(parts) = (struct finding_part){
		strtoull(json_get_text(part, "function") ?: "", NULL, 16),
		json_is_true(json_object_get(part, "is_self")) ? MEASURE_SELF : MEASURE_INCLUSIVE,
		json_get_measure(part, "change"),
	};
}

static void read_memory(struct finding *finding, const json_t *memory,
			const struct calendar *calendar)
{
	finding->certainty = json_get_measure(memory, "certainty");
	finding->since = json_integer_value(json_object_get(memory, "since"));
	finding->ended = json_integer_value(json_object_get(memory, "ended"));
	finding->is_withdrawn = json_is_true(json_object_get(memory, "is_withdrawn"));
	finding->undone_by = calendar_find(calendar, json_get_text(memory, "undone_by"));
	read_parts(json_object_get(memory, "parts"), &finding->parts);
	read_parts(json_object_get(memory, "echoes"), &finding->echoes);
}

static int read_finding(void *context, const struct record *record)
{
	const struct reading *reading = context;
	json_t *json;
	int err = parse_record(record->body, &json, reading->error);

	if (err)
		return err;
	struct finding *finding = *LIST_ADD(reading->list) = xcalloc(1, sizeof(*finding));
	snprintf(finding->id, sizeof(finding->id), "%s", record->id);
	for (size_t kind = 0; kind < ARRAY_SIZE(kind_names); kind++)
		if (!strcmp(json_get_text(json, "kind") ?: "", kind_names[kind]))
			finding->kind = kind;
	finding->time = record->time;
	finding->release = calendar_find(reading->calendar, json_get_text(json, "release"));
	finding->reopened = json_get_integer(json, "reopened");
	finding->was_resolved = finding->kind == KIND_REGRESSION &&
				json_has_text(json, "state", "resolved");
	finding->json = json;
	finding->stored = xstrdup(record->body);
	read_memory(finding, json_object_get(json, "memory"), reading->calendar);
	return 0;
}

int findings_read(struct store *store, const struct calendar *calendar, struct finding_list *out,
		  struct error *error)
{
	struct records_query query = { COLLECTION_FINDINGS, calendar->scope.service,
				       .from = INT64_MIN, .to = INT64_MAX };

	return store_scan_records(store, &query, read_finding,
				  &(struct reading){ calendar, out, error }, error);
}

void finding_list_clear(struct finding_list *list)
{
	LIST_EACH(finding, list) {
		free((*finding)->parts.items);
		free((*finding)->echoes.items);
		json_decref((*finding)->json);
		free((*finding)->stored);
		free(*finding);
	}
	free(list->items);
}

struct finding *findings_add(struct finding_list *list, const struct calendar *calendar,
			     uint32_t release, int64_t time, uint64_t function)
{
	uint64_t hash = hash_text(calendar->scope.service, function);
	struct finding new = {
		.time = time, .release = release, .certainty = 1, .undone_by = NO_RELEASE
	};

	hash = release == NO_RELEASE ? hash_bytes(&time, sizeof(time), hash) :
				       hash_text(calendar_release(calendar, release)->name, hash);
	snprintf(new.id, sizeof(new.id), "%016" PRIx64, hash);
	LIST_EACH(finding, list)
		if (!strcmp((*finding)->id, new.id))
			return *finding;
	return *LIST_ADD(list) = xmemdup(&new, sizeof(new));
}

static json_t *parts_to_json(const struct part_list *parts)
{
	json_t *json = json_array();

	LIST_EACH(part, parts)
		json_array_append_new(json,
				      json_pack("{so sb so}", "function", json_id(part->function),
						"is_self", part->measure == MEASURE_SELF, "change",
						json_measure(part->change)));
	return json;
}

char *finding_encode(const struct finding *finding, const struct calendar *calendar)
{
	bool is_back = finding->was_resolved && !json_has_text(finding->json, "state", "resolved");

	json_object_set_new(finding->json, "reopened", json_integer(finding->reopened + is_back));
	json_object_set_new(
		finding->json, "memory",
		json_pack("{si sf sI sI sb so so so}", "version", FINDING_VERSION, "certainty",
			  finding->certainty, "since", (json_int_t)finding->since, "ended",
			  (json_int_t)finding->ended, "is_withdrawn", finding->is_withdrawn,
			  "undone_by",
			  json_text(finding->undone_by == NO_RELEASE ?
					    NULL :
					    calendar_release(calendar, finding->undone_by)->name),
			  "parts", parts_to_json(&finding->parts), "echoes",
			  parts_to_json(&finding->echoes)));
	return json_dumps(finding->json, JSON_COMPACT | JSON_REAL_PRECISION(9));
}

int finding_view(const char *body, bool is_whole, json_t **out, struct error *error)
{
	json_t *suspect;
	size_t i;
	int err = parse_record(body, out, error);

	if (err)
		return err;
	json_object_del(*out, "memory");
	if (is_whole)
		return 0;
	json_object_del(*out, "path");
	json_object_del(*out, "folded");
	json_array_foreach(json_object_get(*out, "suspects"), i, suspect)
	{
		json_object_del(suspect, "diff");
		json_object_del(suspect, "author");
	}
	return 0;
}
