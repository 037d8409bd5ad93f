#include "detector/progress.h"

#include <inttypes.h>
#include <string.h>

#include "detector/batch.h"

/* The service's own record lies at this time, and each release's at its deploy. */
#define SERVICE_TIME INT64_MIN

static int64_t get_integer(const json_t *json, const char *key)
{
	return json_integer_value(json_object_get(json, key));
}

static bool get_flag(const json_t *json, const char *key)
{
	return json_is_true(json_object_get(json, key));
}

static uint64_t get_id(const json_t *json, const char *key)
{
	return strtoull(json_get_text(json, key) ?: "", NULL, 16);
}

struct reading {
	struct progress *progress;
	const struct calendar *calendar;
	struct error *error;
};

static void decode_service(struct service_progress *progress, const json_t *json)
{
	*progress = (struct service_progress){
		.is_known = true,
		.options = { json_get_measure(json, "min_delta"), get_integer(json, "warm_up_s"),
			     get_integer(json, "hold_s"), get_integer(json, "shift_hold_s") },
		.revision = get_id(json, "revision"),
		.now = get_integer(json, "now"),
		.scanned_from = get_integer(json, "scanned_from"),
		.recent_samples = json_get_measure(json, "recent_samples"),
		.has_source_problem = get_flag(json, "has_source_problem"),
	};
}

static json_t *encode_service(const struct service_progress *progress)
{
	const struct detector_options *options = &progress->options;

	return json_pack("{si sf sI sI sI so sI sI sf sb}", "version", PROGRESS_VERSION,
			 "min_delta", options->min_delta, "warm_up_s",
			 (json_int_t)options->warm_up_s, "hold_s", (json_int_t)options->hold_s,
			 "shift_hold_s", (json_int_t)options->shift_hold_s, "revision",
			 json_id(progress->revision), "now", (json_int_t)progress->now,
			 "scanned_from", (json_int_t)progress->scanned_from, "recent_samples",
			 progress->recent_samples, "has_source_problem",
			 progress->has_source_problem);
}

static void decode_release(struct release_progress *progress, const json_t *json,
			   const struct calendar *calendar, const char *body)
{
	json_t *changed = json_object_get(json, "changed");

	*progress = (struct release_progress){
		.predecessor = calendar_find(calendar, json_get_text(json, "predecessor")),
		.source = get_id(json, "source"),
		.has_source_problem = get_flag(json, "has_source_problem"),
		.compared_samples = json_get_measure(json, "compared_samples"),
		.scale = json_get_measure(json, "scale"),
		.is_described = get_flag(json, "is_described"),
		.changed = json_is_object(changed) ? json_incref(changed) : NULL,
		.measured_at = get_integer(json, "measured_at"),
		.has_final = get_flag(json, "has_final"),
		.is_closed = get_flag(json, "is_closed"),
		.stored = xstrdup(body),
	};
}

static json_t *encode_release(const struct release_progress *progress,
			      const struct calendar *calendar, uint32_t release)
{
	return json_pack("{si so so so sb sf sf sb sO? sI sb sb}", "version", PROGRESS_VERSION,
			 "release", json_text(calendar_release(calendar, release)->name),
			 "predecessor",
			 json_text(calendar_release(calendar, progress->predecessor)->name),
			 "source", json_id(progress->source), "has_source_problem",
			 progress->has_source_problem, "compared_samples",
			 progress->compared_samples, "scale", progress->scale, "is_described",
			 progress->is_described, "changed", progress->changed, "measured_at",
			 (json_int_t)progress->measured_at, "has_final", progress->has_final,
			 "is_closed", progress->is_closed);
}

/* A record that does not parse is passed over, and its work is done again. */
static int read_record(void *context, const struct record *record)
{
	const struct reading *reading = context;
	AUTO(json) json_t *json = json_loads(record->body, 0, NULL);

	if (get_integer(json, "version") > PROGRESS_VERSION)
		return error_set(reading->error, -EPROTO,
				 "a newer stackshift has analysed this data; upgrade this one");
	if (json && !reading->calendar)
		decode_service(&reading->progress->service, json);

	uint32_t release = reading->calendar ? calendar_find(reading->calendar,
							     json_get_text(json, "release")) :
					       NO_RELEASE;
	if (release != NO_RELEASE)
		decode_release(&reading->progress->releases[release], json, reading->calendar,
			       record->body);
	return 0;
}

int progress_read_service(struct store *store, const char *service, struct service_progress *out,
			  struct error *error)
{
	struct records_query query = { COLLECTION_PROGRESS, service, .from = SERVICE_TIME,
				       .to = SERVICE_TIME + 1 };
	struct progress progress = {};
	int err = store_scan_records(store, &query, read_record,
				     &(struct reading){ &progress, NULL, error }, error);

	*out = progress.service;
	return err;
}

int progress_read_releases(struct progress *progress, struct store *store,
			   const struct calendar *calendar, struct error *error)
{
	struct records_query query = { COLLECTION_PROGRESS, calendar->scope.service,
				       .from = SERVICE_TIME + 1, .to = INT64_MAX };

	progress->count = calendar->releases.count;
	progress->releases = xcalloc(progress->count, sizeof(*progress->releases));
	for (size_t r = 0; r < progress->count; r++)
		progress->releases[r].predecessor = NO_RELEASE;
	return store_scan_records(store, &query, read_record,
				  &(struct reading){ progress, calendar, error }, error);
}

static void add_record(struct batch *batch, const char *release, int64_t time, json_t *json,
		       const char *stored)
{
	char *body = json_dumps(json, JSON_COMPACT), id[HASH64_TEXT_SIZE];

	json_decref(json);
	snprintf(id, sizeof(id), "%016" PRIx64, hash_text(release, hash_text(batch->service, 0)));
	if (stored && !strcmp(stored, body))
		free(body);
	else
		batch_put(batch, id, time, body);
}

int progress_write(struct progress *progress, struct store *store, const struct calendar *calendar,
		   struct error *error)
{
	AUTO_CLEAR(batch) struct batch batch = { COLLECTION_PROGRESS, calendar->scope.service };

	for (uint32_t r = 0; r < progress->count; r++) {
		const struct release *release = calendar_release(calendar, r);

		if (progress->releases[r].predecessor != NO_RELEASE)
			add_record(&batch, release->name, release->first_seen,
				   encode_release(&progress->releases[r], calendar, r),
				   progress->releases[r].stored);
	}
	add_record(&batch, "", SERVICE_TIME, encode_service(&progress->service), NULL);
	return batch_write(&batch, store, error);
}

void progress_clear(struct progress *progress)
{
	for (size_t r = 0; r < progress->count; r++) {
		json_decref(progress->releases[r].changed);
		free(progress->releases[r].stored);
	}
	free(progress->releases);
}

/* Short, since a rare collision only ends a version's life early. */
static char *key_of(const char *function, char out[HASH64_TEXT_SIZE])
{
	snprintf(out, HASH64_TEXT_SIZE, "%08" PRIx32, (uint32_t)hash_text(function, 0));
	return out;
}

void release_progress_add_changed(struct release_progress *progress, const char *function)
{
	char key[HASH64_TEXT_SIZE];

	json_object_set_new(progress->changed, key_of(function, key), json_integer(1));
}

bool release_progress_changed(const struct release_progress *progress, const char *function)
{
	char key[HASH64_TEXT_SIZE];

	return !progress->changed || json_object_get(progress->changed, key_of(function, key));
}
