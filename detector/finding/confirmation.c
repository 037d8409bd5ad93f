#include "detector/finding/confirmation.h"

int confirmation_write(struct store *store, const json_t *finding, int64_t now, json_t *confirmed,
		       struct error *error)
{
	AUTO(json)
	json_t *json = json_pack("{si sO}", "version", CONFIRMATION_VERSION, "confirmed",
				 confirmed);
	AUTO_FREE char *body = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(9));
	const struct record record = { COLLECTION_CONFIRMATIONS, json_get_text(finding, "id"),
				       json_get_text(finding, "service"), now, body };

	return store_put_records(store, &record, 1, error);
}

struct reading {
	json_t *finding;
	struct error *error;
};

static int read_record(void *context, const struct record *record)
{
	const struct reading *reading = context;
	AUTO(json) json_t *json = json_loads(record->body, 0, NULL);
	json_t *confirmed = json_object_get(json, "confirmed");

	if (json_get_integer(json, "version") > CONFIRMATION_VERSION)
		return error_set(reading->error, -EPROTO,
				 "a newer stackshift confirmed the cause of %s; upgrade this one",
				 record->id);
	if (!json_get_text(confirmed, "commit"))
		return error_set(reading->error, -EUCLEAN,
				 "the confirmed commit of %s is damaged; confirm it again",
				 record->id);
	json_object_set(reading->finding, "confirmed", confirmed);
	return 0;
}

int confirmation_add_to(struct store *store, json_t *finding, struct error *error)
{
	const struct records_query query = { COLLECTION_CONFIRMATIONS, NULL,
					     json_get_text(finding, "id") ?: "?", INT64_MIN,
					     INT64_MAX };

	json_object_set_new(finding, "confirmed", json_null());
	return store_scan_records(store, &query, read_record, &(struct reading){ finding, error },
				  error);
}
