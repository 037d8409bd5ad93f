#include "detector/alert/ledger.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "detector/batch.h"
#include "detector/finding/confirmation.h"
#include "detector/finding/finding.h"

struct reading {
	struct ledger *ledger;
	int64_t now;
	struct batch spent;
	struct idmap seen; /* the alerts' ids */
	struct error *error;
};

static void reading_clear(struct reading *reading)
{
	batch_clear(&reading->spent);
	idmap_clear(&reading->seen);
}

/* A damaged entry is dropped, at the price of one repeated announcement. */
static int read_entry(void *context, const struct record *record)
{
	struct reading *reading = context;
	AUTO(json) json_t *json = json_loads(record->body, 0, NULL);
	int status = parse_choice(json_get_text(json, "status") ?: "", finding_status_names, NULL);
	struct outbox_entry entry = { .status = MAX(status, 0),
				      json_is_true(json_object_get(json, "is_confirmed")),
				      json_get_integer(json, "sequence"),
				      json_get_integer(json, "opened_at"),
				      record->time };

	if (json_get_integer(json, "version") > LEDGER_VERSION)
		return error_set(reading->error, -EPROTO,
				 "a newer stackshift wrote the outbox; upgrade this one");
	snprintf(entry.id, sizeof(entry.id), "%s", record->id + strlen(reading->ledger->name));
	snprintf(entry.key, sizeof(entry.key), "%s", json_get_text(json, "key") ?: entry.id);
	if (status < 0 || outbox_entry_is_spent(&entry, reading->now))
		batch_put(&reading->spent, record->id, 0, NULL);
	else
		*outbox_add(&reading->ledger->outbox, entry.id) = entry;
	return 0;
}

static char *encode_entry(const struct outbox_entry *entry)
{
	AUTO(json)
	json_t *json = json_pack("{si ss ss sb sI sI}", "version", LEDGER_VERSION, "key",
				 entry->key, "status", finding_status_names[entry->status],
				 "is_confirmed", entry->is_confirmed, "sequence",
				 (json_int_t)entry->sequence, "opened_at",
				 (json_int_t)entry->opened_at);

	return json_dumps(json, JSON_COMPACT);
}

int ledger_save(struct ledger *ledger, const struct notice *notice, struct error *error)
{
	AUTO_CLEAR(batch) struct batch batch = { COLLECTION_OUTBOX };

	LIST_EACH(alert, &notice->news) {
		const struct outbox_entry *entry = outbox_find(&ledger->outbox, (*alert)->id);
		AUTO_FREE char *id = xasprintf("%s%s", ledger->name, entry->id);

		batch_put(&batch, id, entry->sent_at, encode_entry(entry));
	}
	pthread_mutex_lock(ledger->turn);

	int err = batch_write(&batch, ledger->store, error);
	pthread_mutex_unlock(ledger->turn);
	return err;
}

/* Until when a resolved finding is treated as open; 0 if it is not. */
static int64_t held_until(const json_t *finding, int64_t now)
{
	int64_t end;

	if (json_get_integer(finding, "reopened") < FLAPPING_REOPENINGS ||
	    timestamp_parse(json_get_text(finding, "resolved_at") ?: "", now, DATE_ORDER_UNKNOWN,
			    &end, NULL))
		return 0;
	return end + FLAPPING_HOLD_S;
}

static struct alert alert_of(const struct alert_route *route, const struct record *record,
			     json_t *finding, const struct feedback *feedback, int64_t now)
{
	const char *release = json_get_text(finding, "release");
	bool is_open = json_has_text(finding, "state", "open");
	const char *cost = route->options.counts_rollout ? "delta_cores_now" : "delta_cores";
	struct alert alert = {
		.release = hash_text(record->service, hash_text(release ?: record->id, !release)),
		.status = is_open || now < held_until(finding, now) ?
				  status_when_open(feedback, finding, now) :
				  STATUS_RESOLVED,
		.cores = fmax(json_get_measure(finding, cost), 0),
		.is_eligible = is_open && alert_route_covers(route, record->service) &&
			       json_get_measure(finding, "delta_normalised") >=
				       route->shared.min_delta,
		.finding = json_incref(finding),
	};

	snprintf(alert.id, sizeof(alert.id), "%s", record->id);
	return alert;
}

/* One record that cannot be read must not silence all the others. */
static int read_alert(void *context, const struct record *record)
{
	struct reading *reading = context;
	struct ledger *ledger = reading->ledger;
	AUTO_CLEAR(feedback) struct feedback feedback = {};
	AUTO(json) json_t *finding = NULL;
	struct error damage = {};

	if (finding_view(record->body, false, &finding, &damage)) {
		log_warn("finding %s is not announced: %s", record->id, damage.text);
		return 0;
	}

	int err = feedback_read(ledger->store, record->id, &feedback, reading->error);
	if (!err || err == -EUCLEAN)
		err = confirmation_add_to(ledger->store, finding, reading->error);
	if (err && err != -EUCLEAN)
		return err;
	view_complete(finding, &feedback, &ledger->route->shared.view, reading->now);
	*LIST_ADD(&ledger->alerts) = alert_of(ledger->route, record, finding, &feedback,
					      reading->now);

	const struct feedback_entry *entry = feedback_in_force(&feedback, finding, reading->now);
	if (entry && entry->until)
		ledger->next_change = MIN(ledger->next_change, entry->until);
	return 0;
}

static int read_alert_once(struct reading *reading, const char *id)
{
	struct records_query query = { COLLECTION_FINDINGS, NULL, id, INT64_MIN, INT64_MAX };
	uint32_t count = (uint32_t)reading->seen.count;

	if (idmap_add(&reading->seen, hash_text(id, 0), count) != count)
		return 0;
	return store_scan_records(reading->ledger->store, &query, read_alert, reading,
				  reading->error);
}

static int read_if_covered(void *context, const struct record *record)
{
	struct reading *reading = context;

	return alert_route_covers(reading->ledger->route, record->service) ?
		       read_alert_once(reading, record->id) :
		       0;
}

static int read_all(struct reading *reading)
{
	struct ledger *ledger = reading->ledger;
	struct records_query entries = { COLLECTION_OUTBOX, NULL, ledger->name, INT64_MIN,
					 INT64_MAX };
	struct records_query open = { COLLECTION_FINDINGS, .from = INT64_MIN, .to = INT64_MAX,
				      .without_bodies = true, .only_open = true };
	int err = store_scan_records(ledger->store, &entries, read_entry, reading, reading->error);

	if (!err)
		err = store_scan_records(ledger->store, &open, read_if_covered, reading,
					 reading->error);
	LIST_EACH(entry, &ledger->outbox.entries)
		if (!err && !outbox_entry_is_closed(entry))
			err = read_alert_once(reading, entry->id);
	/* This can wait. Failing for it would stop the reminders, and so end live alerts. */
	if (!err)
		batch_write(&reading->spent, ledger->store, NULL);
	return err;
}

int ledger_open(struct ledger *ledger, int64_t now, struct error *error)
{
	AUTO_CLEAR(reading)
	struct reading reading = { ledger, now, { COLLECTION_OUTBOX }, .error = error };

	/* With its kind, since another receiver has heard nothing. No service has such a name. */
	ledger->name = xasprintf("%s\t%s\t", ledger->route->name,
				 receiver_kind_names[ledger->route->options.kind]);
	ledger->next_change = INT64_MAX;

	int err = store_claim(ledger->store, ledger->name, error);
	if (err)
		return err;
	pthread_mutex_lock(ledger->turn);
	err = read_all(&reading);
	pthread_mutex_unlock(ledger->turn);
	return err;
}

void ledger_release(struct ledger *ledger)
{
	if (ledger->name)
		store_unclaim(ledger->store, ledger->name);
	free(MOVE(ledger->name));
}

void ledger_clear(struct ledger *ledger)
{
	ledger_release(ledger);
	LIST_EACH(alert, &ledger->alerts)
		json_decref(alert->finding);
	free(ledger->alerts.items);
	outbox_clear(&ledger->outbox);
	*ledger = (struct ledger){};
}

int ledger_revision(struct store *store, uint64_t *out, struct error *error)
{
	uint64_t findings, feedback;
	int err = store_records_revision(store, COLLECTION_FINDINGS, &findings, error);

	if (!err)
		err = store_records_revision(store, COLLECTION_FEEDBACK, &feedback, error);
	if (!err)
		*out = findings + feedback;
	return err;
}
