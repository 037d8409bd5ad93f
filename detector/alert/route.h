/* A route: which regressions go to which receiver. docs/alerting.md describes the settings. */
#pragma once

#include "base/http_client.h"
#include "detector/alert/outbox.h"

enum receiver_kind { RECEIVER_WEBHOOK, RECEIVER_ALERTMANAGER, RECEIVER_SLACK, RECEIVER_PAGERDUTY };

/* In that order, and then NULL. */
extern const char *const receiver_kind_names[];

/* What [route NAME] says. */
struct route_options {
	enum receiver_kind kind;
	const char *url, *url_file, *key, *key_file;
	struct http_credentials credentials;
	struct string_list services, other_services, labels;
	double min_cores, max_cores;
	bool counts_rollout;
	const char *severity;
	int64_t max_per_hour; /* negative for the kind's own */
	int64_t resend_s, timeout_s;
};

extern const struct section_kind route_section;

/* What all routes have in common. */
struct alert_options {
	const char *webhook, *public_url;
	struct view_options view;
	double min_delta;
};

/* Fills the first two of a struct alert_options. */
extern const struct setting alert_settings[];

/* Stands alone, so that it outlives the settings that it was read from. */
struct alert_route {
	const char *name;
	struct route_options options;
	struct alert_options shared; /* public_url has no final slash, and may be NULL */
	struct outbox_policy policy;
	struct strtab texts;
};

struct alert_route *alert_route_copy(const struct alert_route *original);
void alert_route_free(struct alert_route *route);
DEFINE_AUTO(alert_route, struct alert_route, alert_route_free)

bool alert_route_covers(const struct alert_route *route, const char *service);

struct alert_route_list {
	struct alert_route **items;
	size_t count, capacity;
};

void alert_route_list_clear(struct alert_route_list *list);
/* The line's sections, and --webhook as the route "webhook". */
struct alert_route_list alert_routes_new(const struct command_line *line,
					 const struct alert_options *shared);
/* Whether the routes are complete, and their secrets can be read. */
int alert_routes_check(const struct command_line *line, const struct alert_options *shared,
		       struct error *error);
/* -ENOENT names those that there are. */
int alert_routes_find(const struct alert_route_list *list, const char *name,
		      const struct alert_route **out, struct error *error);
