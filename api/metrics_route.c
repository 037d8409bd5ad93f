#include "api/metrics_route.h"

#include <string.h>

#include "api/keyring.h"
#include "base/clock.h"
#include "base/text.h"
#include "collector/status.h"
#include "schema/version.h"
#include "store/catalog.h"
#include "store/records.h"
#include "store/upkeep.h"

const char *const task_names[] = { "compaction", "retention", "detection" };

struct exposition {
	struct buf text;
	const char *family;
};

static void exposition_clear(struct exposition *out)
{
	buf_clear(&out->text);
}

/* Counters, and only they, end in _total. */
static void add_family(struct exposition *out, const char *name, const char *help)
{
	out->family = name;
	buf_printf(&out->text, "# HELP stackshift_%s %s\n# TYPE stackshift_%s %s\n", name, help,
		   name, text_ends_with(name, "_total") ? "counter" : "gauge");
}

static void add_label(struct buf *text, const char *name, const char *value)
{
	AUTO_FREE char *printable = text_printable(value, false);

	buf_printf(text, "%s=\"", name);
	for (const char *c = printable; *c; c++)
		buf_printf(text, strchr("\\\"", *c) ? "\\%c" : "%c", *c);
	buf_add_u8(text, '"');
}

/* labels holds names and values in turn, and ends with NULL. */
static void add_series(struct exposition *out, const char *const *labels, double value)
{
	buf_printf(&out->text, "stackshift_%s", out->family);
	for (size_t i = 0; labels[i]; i += 2) {
		buf_add_u8(&out->text, i ? ',' : '{');
		add_label(&out->text, labels[i], labels[i + 1]);
	}
	buf_printf(&out->text, "%s %.15g\n", *labels ? "}" : "", value);
}

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void add_value(struct exposition *out, const char *name, const char *help, double value)
{
	add_family(out, name, help);
	add_series(out, LABELS(NULL), value);
}

static void add_traffic(struct exposition *out, const struct metrics *metrics)
{
	static const char *const roles[] = { "ingest", "read", "oncall", "admin", "none" };
	/* There from the start, so that a rate sees their first rise. */
	static const bool expected[METRICS_STATUSES] = {
		[200] = 1, [400] = 1, [401] = 1, [403] = 1, [413] = 1, [429] = 1, [503] = 1
	};

	add_family(out, "http_requests_total", "Replies, by the role that the route needs.");
	for (size_t role = 0; role < ARRAY_SIZE(roles); role++) {
		for (unsigned status = 0; status < METRICS_STATUSES; status++) {
			uint64_t count = metrics->replies[role][status];
			char code[8];

			if (!count && !expected[status])
				continue;
			snprintf(code, sizeof(code), "%u", status);
			add_series(out, LABELS("role", roles[role], "code", code), (double)count);
		}
	}
	add_value(out, "http_connections", "Open connections.", (double)metrics->connections);
	add_value(out, "ingest_waiting_bytes", "Bodies in memory that are not stored yet.",
		  (double)metrics->waiting_bytes);
	add_value(out, "windows_stored_total", "Windows and profiles stored.",
		  (double)metrics->stored);
	add_value(out, "windows_duplicate_total", "Resends that were recognised.",
		  (double)metrics->duplicates);
	add_value(out, "samples_stored_total", "Samples in the stored windows.",
		  (double)metrics->samples);
}

static void add_tasks(struct exposition *out, const struct metrics *metrics, int64_t now)
{
	const struct task_metrics *tasks = metrics->tasks;

	add_family(out, "task_runs_total", "Finished runs of work on a timer.");
	for (size_t i = 0; i < TASK_COUNT; i++)
		add_series(out, LABELS("task", task_names[i]), (double)tasks[i].runs);
	add_family(out, "task_failures_total", "Those of the runs that failed.");
	for (size_t i = 0; i < TASK_COUNT; i++)
		add_series(out, LABELS("task", task_names[i]), (double)tasks[i].failures);
	add_family(out, "task_duration_seconds", "How long the latest run took.");
	for (size_t i = 0; i < TASK_COUNT; i++)
		add_series(out, LABELS("task", task_names[i]),
			   (double)tasks[i].duration_ns / NS_PER_S);
	add_value(out, "detector_lag_seconds",
		  "Time since the latest successful pass began, or since the start if none has.",
		  (double)(now - (tasks[TASK_DETECTION].done_until ?: metrics->start_time)));
}

static void add_credentials(struct exposition *out, struct keyring *keyring)
{
	AUTO(tls) struct tls *tls = keyring_tls(keyring);

	add_value(out, "credentials_stale", "1 if a token or certificate file cannot be reloaded.",
		  keyring_is_stale(keyring));
	if (tls)
		add_value(out, "certificate_expiry_timestamp_seconds",
			  "When the TLS certificate in force expires.", (double)tls_expiry(tls));
}

static void add_routes(struct exposition *out, struct notifier *notifier)
{
	static const struct {
		const char *member, *name, *help;
	} families[] = {
		{ "sent", "notifications_sent_total", "Requests that the route's receiver took." },
		{ "failures", "notifications_failed_total", "Attempts that failed." },
		{ "pending", "notifications_pending", "Messages that are due, and not delivered." },
		{ "refused", "notifications_refused",
		  "Those that wait until the route is mended." },
		{ "failing_seconds", "route_failing_seconds",
		  "Time since a failure from which the route has not caught up; 0 if none." },
	};
	AUTO(json) json_t *routes = notifier_status(notifier);

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		add_family(out, families[i].name, families[i].help);
		for (size_t r = 0; r < json_array_size(routes); r++) {
			const json_t *route = json_array_get(routes, r);

			add_series(out, LABELS("route", json_get_text(route, "route")),
				   json_get_measure(route, families[i].member));
		}
	}
}

static int add_hosts(struct exposition *out, struct store *store, int64_t now, struct error *error)
{
	int64_t since = status_reporting_since(store, now);
	AUTO_CLEAR(host_list) struct host_list hosts = {};
	size_t reporting = 0;
	int err = store_list_hosts(store, MIN(since, now - STATUS_RETIRED_S), &hosts, error);

	LIST_EACH(host, &hosts)
		reporting += host->last_seen >= since;
	add_value(out, "hosts_reporting", "Hosts with a recent window.", (double)reporting);
	add_value(out, "hosts_silent", "Hosts with a window in the last day, but no recent one.",
		  (double)(hosts.count - reporting));
	return err;
}

static int add_usage(struct exposition *out, struct store *store, struct error *error)
{
	struct store_usage usage = {};
	int err = store_usage(store, &usage, error);

	add_value(out, "store_used_bytes", "What the data takes.", (double)usage.used_bytes);
	if (usage.room_bytes != INT64_MAX)
		add_value(out, "store_room_bytes", "How much more fits before windows are refused.",
			  (double)usage.room_bytes);
	add_value(out, "store_pending_slices", "Parts of windows that wait for compaction.",
		  (double)usage.pending_slices);
	return err;
}

struct open_counts {
	const struct service_list *services;
	size_t *counts; /* one for each service */
};

static int compare_name(const void *name, const void *service)
{
	return strcmp(name, ((const struct service *)service)->name);
}

static int count_open(void *context, const struct record *record)
{
	const struct open_counts *open = context;
	const struct service *service = bsearch(record->service, open->services->items,
						open->services->count, sizeof(*service),
						compare_name);

	if (service)
		open->counts[service - open->services->items]++;
	return 0;
}

static int add_regressions(struct exposition *out, struct store *store,
			   const struct service_list *services, struct error *error)
{
	const struct records_query query = { COLLECTION_FINDINGS, .from = INT64_MIN,
					     .to = INT64_MAX, .without_bodies = true,
					     .only_open = true };
	AUTO_FREE size_t *counts = xcalloc(services->count, sizeof(*counts));
	int err = services->count ?
			  store_scan_records(store, &query, count_open,
					     &(struct open_counts){ services, counts }, error) :
			  0;

	add_family(out, "regressions_open", "Regressions that no rollback or fix has resolved.");
	for (size_t i = 0; i < services->count; i++)
		add_series(out, LABELS("service", services->items[i].name), (double)counts[i]);
	return err;
}

static int add_services(struct exposition *out, struct store *store, struct error *error)
{
	AUTO_CLEAR(service_list) struct service_list services = {};
	int err = store_list_services(store, &services, error);

	add_family(out, "service_last_seen_timestamp_seconds",
		   "When the service's latest window ended.");
	LIST_EACH(service, &services)
		if (service->last_seen)
			add_series(out, LABELS("service", service->name),
				   (double)service->last_seen);
	return err ?: add_regressions(out, store, &services, error);
}

int get_metrics(struct request *request, struct worker *worker, struct error *error)
{
	const struct metrics *metrics = worker->shared->metrics;
	AUTO_CLEAR(exposition) struct exposition out = {};
	int64_t now = clock_unix_s();

	add_family(&out, "build_info", "The collector's version.");
	add_series(&out, LABELS("version", STACKSHIFT_VERSION), 1);
	add_value(&out, "start_time_seconds", "When the collector started.",
		  (double)metrics->start_time);
	add_traffic(&out, metrics);
	add_tasks(&out, metrics, now);
	add_credentials(&out, worker->shared->keyring);
	add_routes(&out, worker->shared->notifier);

	/* The collector's own counters matter most while the store is away. */
	size_t own_size = out.text.size;
	bool is_up = !add_hosts(&out, worker->store, now, NULL) &&
		     !add_usage(&out, worker->store, NULL) &&
		     !add_services(&out, worker->store, NULL);
	if (!is_up)
		out.text.size = own_size;
	add_value(&out, "store_up", "0 if the store could not be read for this scrape.", is_up);
	request_reply_bytes(request, "text/plain; version=0.0.4; charset=utf-8", &out.text);
	return 0;
}
