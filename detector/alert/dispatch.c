#include "detector/alert/dispatch.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "detector/alert/ledger.h"
#include "detector/alert/message.h"
#include "detector/alert/receiver.h"

/* Other processes write findings and feedback too, so the store is polled. */
#define POLL_NS NS_PER_S
/* For what time alone brings about: the end of a storm's gap, or of a flapping finding. */
#define LOOK_NS (30 * NS_PER_S)
/* After this long, what is still to be sent is worked out afresh. */
#define ROUND_NS (2 * NS_PER_S)
#define MAX_PAUSE_S 60
#define MAX_RETRY_AFTER_S (15 * MINUTE_S)
/* A proxy may refuse today what it takes tomorrow. PagerDuty asks never to be sent it again. */
#define REFUSED_RETRY_NS (15 * MINUTE_S * NS_PER_S)
/* Longer than one round can take with a receiver that hangs. */
#define DUTY_PATIENCE_S (5 * MINUTE_S)
/* Alerts in one reminder to Alertmanager: up to 400 KB. */
#define REMINDER_ALERTS 64

struct dispatch {
	const struct store_options *store_options;
	pthread_mutex_t *turn;
	const _Atomic int64_t *deadline_ns;
	health_reporter *report;
	void *context;
	struct store *store;
	struct alert_route *route;
	struct http_client *client;
	struct route_health health;
	struct ledger last; /* released; reminders go by it while the store is away */

	uint64_t revision, fingerprint;
	/* On the monotonic clock: when to look unprompted, to send next, and to remind next. */
	int64_t look_ns, send_ns, remind_ns;
	bool is_behind;	      /* the latest reminder failed */
	int64_t pause_s;      /* after the latest failure; 0 after a success */
	struct idmap failed;  /* by content_of; they wait until the others have had their turn */
	struct idmap refused; /* likewise; they wait until the route or its secrets change */
	int64_t refused_ns;   /* when the latest of those was refused */
};

struct dispatch *dispatch_new(const struct store_options *store, pthread_mutex_t *turn,
			      const _Atomic int64_t *deadline_ns, health_reporter *report,
			      void *context)
{
	return xmemdup(&(struct dispatch){ store, turn, deadline_ns, report, context },
		       sizeof(struct dispatch));
}

static void start_afresh(struct dispatch *dispatch)
{
	http_client_free(MOVE(dispatch->client));
	idmap_clear(&dispatch->failed);
	idmap_clear(&dispatch->refused);
	dispatch->look_ns = dispatch->send_ns = dispatch->remind_ns = dispatch->pause_s = 0;
	dispatch->is_behind = false;
}

void dispatch_set_route(struct dispatch *dispatch, struct alert_route *route)
{
	start_afresh(dispatch);
	ledger_clear(&dispatch->last);
	if (dispatch->route)
		alert_route_free(dispatch->route);
	dispatch->route = route;
}

void dispatch_free(struct dispatch *dispatch)
{
	dispatch_set_route(dispatch, NULL);
	if (dispatch->store)
		store_close(dispatch->store);
	free(dispatch);
}

static bool is_stopping(const struct dispatch *dispatch)
{
	return *dispatch->deadline_ns != INT64_MAX;
}

static void note_failure(struct dispatch *dispatch, const struct error *error, const char *sequel)
{
	struct route_health *health = &dispatch->health;

	if (!health->failing_since || strcmp(health->last_error.text, error->text) != 0)
		log_warn("route %s: %s; %s", dispatch->route->name, error->text, sequel);
	health->failures++;
	health->failing_since = health->failing_since ?: clock_unix_s();
	health->last_error = *error;
}

static void back_off(struct dispatch *dispatch, const struct error *error, int64_t retry_after_s)
{
	note_failure(dispatch, error, "it will be tried again");
	dispatch->pause_s = MIN(MAX(2 * dispatch->pause_s, 1), MAX_PAUSE_S);
	dispatch->send_ns = clock_monotonic_ns() +
			    MAX(dispatch->pause_s, MIN(retry_after_s, MAX_RETRY_AFTER_S)) *
				    NS_PER_S;
}

static void note_recovery(struct dispatch *dispatch)
{
	if (dispatch->health.failing_since)
		log_info("route %s has caught up", dispatch->route->name);
	dispatch->health.failing_since = 0;
	dispatch->health.last_error = (struct error){};
	dispatch->pause_s = 0;
	idmap_clear(&dispatch->failed);
	idmap_clear(&dispatch->refused);
}

/* Returns as receiver_send, having dealt with the outcome. */
static int post(struct dispatch *dispatch, const json_t *message)
{
	const struct route_options *options = &dispatch->route->options;
	struct delivery delivery = { dispatch->deadline_ns };
	struct error error = {};
	int err = dispatch->client ?
			  0 :
			  http_client_new(&options->credentials, &dispatch->client, &error);

	if (!err)
		err = receiver_send(dispatch->client, options, message, &delivery, &error);
	if (err == -EBADMSG)
		note_failure(dispatch, &error, "that message is set aside");
	else if (err)
		back_off(dispatch, &error, delivery.retry_after_s);
	if (delivery.was_sent || err == -EBADMSG)
		dispatch->send_ns = clock_monotonic_ns() + receiver_gap_ns(options);
	if (delivery.was_sent) {
		dispatch->health.sent++;
		dispatch->health.last_sent_at = clock_unix_s();
		dispatch->pause_s = 0;
	}
	return err;
}

static bool may_send(const struct dispatch *dispatch)
{
	return clock_monotonic_ns() >= dispatch->send_ns && !is_stopping(dispatch);
}

static int post_reminder(struct dispatch *dispatch, struct ledger *ledger, struct notice *reminder)
{
	AUTO(json) json_t *message = message_new(dispatch->route, &ledger->outbox, reminder, 0);

	reminder->news.count = 0;
	return post(dispatch, message);
}

/* Alertmanager forgets what it is not told again, and all that it knew when it restarts. */
static bool remind(struct dispatch *dispatch, struct ledger *ledger)
{
	const struct alert *alerts[REMINDER_ALERTS];
	struct notice reminder = { .news.items = alerts };
	int err = 0;

	LIST_EACH(alert, &ledger->alerts) {
		const struct outbox_entry *entry = outbox_find(&ledger->outbox, alert->id);

		if (entry && status_is_live(entry->status) && status_is_live(alert->status))
			alerts[reminder.news.count++] = alert;
		if (reminder.news.count == REMINDER_ALERTS &&
		    post_reminder(dispatch, ledger, &reminder))
			return false;
	}
	if (reminder.news.count)
		err = post_reminder(dispatch, ledger, &reminder);
	return !err;
}

static bool is_reminder_due(const struct dispatch *dispatch)
{
	return dispatch->route->options.kind == RECEIVER_ALERTMANAGER &&
	       clock_monotonic_ns() >= dispatch->remind_ns;
}

static void remind_if_due(struct dispatch *dispatch, struct ledger *ledger)
{
	if (!is_reminder_due(dispatch) || !may_send(dispatch))
		return;
	dispatch->is_behind = !remind(dispatch, ledger);
	/* After a failure the pause decides. */
	if (may_send(dispatch))
		dispatch->remind_ns = clock_monotonic_ns() +
				      dispatch->route->options.resend_s * NS_PER_S;
}

static uint64_t content_of(const struct notice *notice)
{
	uint64_t sum = 0;

	LIST_EACH(alert, &notice->news)
		sum += hash_text((*alert)->id, (*alert)->status);
	return sum;
}

static bool is_among(const struct idmap *set, const struct notice *notice)
{
	return idmap_get(set, content_of(notice)) != IDMAP_NONE;
}

static void set_aside(struct dispatch *dispatch, const struct notice *notice, bool is_refused)
{
	idmap_add(is_refused ? &dispatch->refused : &dispatch->failed, content_of(notice), 0);
	dispatch->health.refused += is_refused;
	if (is_refused)
		dispatch->refused_ns = clock_monotonic_ns();
}

/* Giving up would have the message sent again, as a collector that has taken over will. */
static void save_patiently(struct dispatch *dispatch, struct ledger *ledger,
			   const struct notice *notice)
{
	struct error error = {};

	for (int err; (err = ledger_save(ledger, notice, &error)) && err != -ESTALE &&
		      !is_stopping(dispatch);) {
		note_failure(dispatch, &error, "no news is sent until the store takes writes");
		remind_if_due(dispatch, ledger);
		dispatch->report(dispatch->context, &dispatch->health);
		sleep(1);
	}
}

static void deliver(struct dispatch *dispatch, struct ledger *ledger, const struct notice *notice)
{
	uint64_t id = outbox_begin(&ledger->outbox, notice, clock_unix_s());
	AUTO(json) json_t *message = message_new(dispatch->route, &ledger->outbox, notice, id);
	struct error error = {};

	if (ledger_save(ledger, notice, &error)) {
		back_off(dispatch, &error, 0);
		return;
	}

	int err = post(dispatch, message);
	if (err) {
		set_aside(dispatch, notice, err == -EBADMSG);
		return;
	}
	outbox_confirm(&ledger->outbox, notice, clock_unix_s());
	save_patiently(dispatch, ledger, notice);
	dispatch->health.pending--;
	log_info("route %s was told: %s", dispatch->route->name, json_get_text(message, "summary"));
}

/* One message that the receiver always fails on must not hold up the others. */
static void deliver_all(struct dispatch *dispatch, struct ledger *ledger,
			const struct notice_list *notices)
{
	int64_t end_ns = clock_monotonic_ns() + ROUND_NS;
	size_t refused = 0, untried = 0;

	if (dispatch->route->options.kind != RECEIVER_PAGERDUTY &&
	    clock_monotonic_ns() - dispatch->refused_ns > REFUSED_RETRY_NS)
		idmap_clear(&dispatch->refused);
	LIST_EACH(notice, notices) {
		refused += is_among(&dispatch->refused, notice);
		untried += !is_among(&dispatch->refused, notice) &&
			   !is_among(&dispatch->failed, notice);
	}
	dispatch->health.pending = notices->count;
	dispatch->health.refused = refused;
	if (!untried)
		idmap_clear(&dispatch->failed);
	LIST_EACH(notice, notices)
		if (may_send(dispatch) && clock_monotonic_ns() < end_ns &&
		    !is_among(&dispatch->refused, notice) && !is_among(&dispatch->failed, notice))
			deliver(dispatch, ledger, notice);
}

static void plan_next_look(struct dispatch *dispatch, const struct ledger *ledger)
{
	int64_t wait_s = MIN(ledger->next_change - clock_unix_s(), LOOK_NS / NS_PER_S);

	dispatch->look_ns = clock_monotonic_ns() + wait_s * NS_PER_S;
	if (dispatch->route->options.kind == RECEIVER_ALERTMANAGER)
		dispatch->look_ns = MIN(dispatch->look_ns,
					MAX(dispatch->remind_ns, dispatch->send_ns));
	if (dispatch->health.pending > dispatch->health.refused)
		dispatch->look_ns = MIN(dispatch->look_ns, dispatch->send_ns);
}

static int look(struct dispatch *dispatch, struct error *error)
{
	AUTO_CLEAR(ledger)
	struct ledger ledger = { dispatch->store, dispatch->route, dispatch->turn };
	int64_t now = clock_unix_s();
	int err = ledger_open(&ledger, now, error);

	if (err)
		return err;

	AUTO_CLEAR(notice_list)
	struct notice_list notices = outbox_plan(&ledger.outbox, &ledger.alerts,
						 &dispatch->route->policy, now);
	remind_if_due(dispatch, &ledger);
	deliver_all(dispatch, &ledger, &notices);
	if (!dispatch->health.pending && !dispatch->is_behind)
		note_recovery(dispatch);
	plan_next_look(dispatch, &ledger);
	ledger_release(&ledger);
	ledger_clear(&dispatch->last);
	dispatch->last = ledger;
	ledger = (struct ledger){};
	return 0;
}

/* Of the collectors that have this route, one sends its messages. */
static int is_in_charge(struct dispatch *dispatch, bool *out, struct error *error)
{
	AUTO_FREE char *duty = xasprintf("route %s", dispatch->route->name);
	int err = store_join(dispatch->store, duty, DUTY_PATIENCE_S, error) ?:
			  store_is_mine(dispatch->store, duty, out, error);

	if (err || *out)
		return err;
	ledger_clear(&dispatch->last);
	dispatch->health.pending = dispatch->health.refused = 0;
	dispatch->is_behind = false;
	note_recovery(dispatch);
	dispatch->look_ns = clock_monotonic_ns() + POLL_NS;
	return 0;
}

static int look_if_needed(struct dispatch *dispatch, struct error *error)
{
	uint64_t fingerprint = receiver_fingerprint(&dispatch->route->options), revision;
	int err = dispatch->store ? 0 :
				    store_open(dispatch->store_options, &dispatch->store, error);

	if (fingerprint != dispatch->fingerprint)
		start_afresh(dispatch);
	dispatch->fingerprint = fingerprint;

	bool is_mine = false;
	if (!err)
		err = is_in_charge(dispatch, &is_mine, error);
	if (err || !is_mine)
		return err;
	err = ledger_revision(dispatch->store, &revision, error);
	if (err || (revision == dispatch->revision && clock_monotonic_ns() < dispatch->look_ns))
		return err;
	dispatch->revision = revision;
	return look(dispatch, error);
}

int64_t dispatch_run(struct dispatch *dispatch)
{
	struct error error = {};
	int err = look_if_needed(dispatch, &error);

	if (err) {
		remind_if_due(dispatch, &dispatch->last);
		back_off(dispatch, &error, 0);
		dispatch->look_ns = 0;
	}
	dispatch->report(dispatch->context, &dispatch->health);
	return err ? dispatch->send_ns : MIN(dispatch->look_ns, clock_monotonic_ns() + POLL_NS);
}

int dispatch_test(const struct alert_route *route, bool is_resolved, struct error *error)
{
	AUTO(json) json_t *message = message_new_test(route, is_resolved, clock_unix_s());
	AUTO(http_client) struct http_client *client = NULL;
	int err = http_client_new(&route->options.credentials, &client, error);

	if (!err)
		err = receiver_send(client, &route->options, message, &(struct delivery){}, error);
	return err ? error_wrap(error, -EIO, "route %s", route->name) : 0;
}
