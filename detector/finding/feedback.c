#include "detector/finding/feedback.h"

#include <math.h>
#include <string.h>

#include "base/settings.h"
#include "schema/limits.h"

/* Whoever acknowledged a cost has not agreed to one this many times as large. */
#define ACKNOWLEDGED_GROWTH 2

const char *const feedback_action_names[] = { "clear",	  "acknowledge", "mute",
					      "expected", "false_alarm", NULL };

void feedback_clear(struct feedback *feedback)
{
	free(feedback->history.items);
	json_decref(feedback->json);
	*feedback = (struct feedback){};
}

static struct feedback_entry entry_of(const json_t *json)
{
	int action = parse_choice(json_get_text(json, "action") ?: "", feedback_action_names, NULL);

	return (struct feedback_entry){ MAX(action, 0),
					json_get_integer(json, "at"),
					json_get_integer(json, "until"),
					json_get_text(json, "by"),
					json_get_text(json, "note"),
					json_get_measure(json, "cores"),
					json_get_integer(json, "reopened") };
}

static json_t *entry_encode(const struct feedback_entry *entry)
{
	return json_pack("{ss sI sI so so so sI}", "action", feedback_action_names[entry->action],
			 "at", (json_int_t)entry->at, "until", (json_int_t)entry->until, "by",
			 json_text(entry->by), "note", json_text(entry->note), "cores",
			 json_measure(entry->cores), "reopened", (json_int_t)entry->reopened);
}

int feedback_parse(const struct record *record, struct feedback *out, struct error *error)
{
	AUTO(json) json_t *json = json_loads(record->body, 0, NULL);
	const json_t *history = json_object_get(json, "history");

	if (json_get_integer(json, "version") > FEEDBACK_VERSION)
		return error_set(error, -EPROTO,
				 "a newer stackshift wrote the feedback on %s; upgrade this one",
				 record->id);
	if (!json_array_size(history))
		return error_set(error, -EUCLEAN,
				 "the feedback on %s is damaged; give it again to replace it",
				 record->id);
	*out = (struct feedback){ .json = MOVE(json) };
	for (size_t i = 0; i < json_array_size(history); i++)
		*LIST_ADD(&out->history) = entry_of(json_array_get(history, i));
	return 0;
}

struct reading {
	struct feedback *feedback;
	struct error *error;
};

static int read_record(void *context, const struct record *record)
{
	const struct reading *reading = context;

	feedback_clear(reading->feedback);
	return feedback_parse(record, reading->feedback, reading->error);
}

int feedback_read(struct store *store, const char *finding_id, struct feedback *out,
		  struct error *error)
{
	struct records_query query = { COLLECTION_FEEDBACK, NULL, finding_id, INT64_MIN,
				       INT64_MAX };

	return store_scan_records(store, &query, read_record, &(struct reading){ out, error },
				  error);
}

static char *encode(const struct feedback *earlier, const struct feedback_entry *entry)
{
	json_t *history = json_array();
	AUTO(json)
	json_t *json = json_pack("{si so}", "version", FEEDBACK_VERSION, "history", history);

	LIST_EACH(old, &earlier->history)
		json_array_append_new(history, entry_encode(old));
	json_array_append_new(history, entry_encode(entry));
	while (json_array_size(history) > LIMIT_FEEDBACK_ENTRIES)
		json_array_remove(history, 0);
	return json_dumps(json, JSON_COMPACT);
}

int feedback_give(struct store *store, const json_t *finding, struct feedback_entry entry,
		  struct error *error)
{
	const char *id = json_get_text(finding, "id");
	AUTO_CLEAR(feedback) struct feedback earlier = {};
	int err = feedback_read(store, id, &earlier, error);

	if (err && err != -EUCLEAN)
		return err;
	entry.cores = json_get_measure(finding, "delta_cores");
	entry.reopened = json_get_integer(finding, "reopened");

	AUTO_FREE char *body = encode(&earlier, &entry);
	return store_put_records(store,
				 &(struct record){ COLLECTION_FEEDBACK, id,
						   json_get_text(finding, "service"), entry.at,
						   body },
				 1, error);
}

static bool is_outgrown(const struct feedback_entry *entry, const json_t *finding)
{
	return MIN(json_get_integer(finding, "reopened"), FLAPPING_REOPENINGS) > entry->reopened ||
	       json_get_measure(finding, "delta_cores") > ACKNOWLEDGED_GROWTH * fabs(entry->cores);
}

const struct feedback_entry *feedback_in_force(const struct feedback *feedback,
					       const json_t *finding, int64_t now)
{
	if (!feedback->history.count)
		return NULL;

	const struct feedback_entry *latest = &feedback->history.items[feedback->history.count - 1];
	switch (latest->action) {
	case FEEDBACK_CLEAR:
		return NULL;
	case FEEDBACK_ACKNOWLEDGE:
		return is_outgrown(latest, finding) ? NULL : latest;
	case FEEDBACK_MUTE:
		return now < latest->until ? latest : NULL;
	default:
		return latest;
	}
}

json_t *feedback_entry_view(const struct feedback_entry *entry)
{
	if (!entry)
		return json_null();
	return json_pack("{ss so so so so}", "action", feedback_action_names[entry->action], "at",
			 json_time(entry->at), "by", json_text(entry->by), "note",
			 json_text(entry->note), "until",
			 entry->until ? json_time(entry->until) : json_null());
}
