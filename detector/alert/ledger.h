/* A route's outbox, and the regressions that concern it, as they are in the store. */
#pragma once

#include <pthread.h>

#include "detector/alert/route.h"

#define LEDGER_VERSION 1
/* A regression that flaps counts as open until it has stayed away for this long. */
#define FLAPPING_HOLD_S (6 * HOUR_S)

/* Starts as zeros but for the first three. */
struct ledger {
	struct store *store;
	const struct alert_route *route;
	/* Of all routes at the store, which a crowd of writers would stall. */
	pthread_mutex_t *turn;
	char *name; /* of the claim, and in front of the records' ids */
	struct outbox outbox;
	struct alert_list alerts;
	int64_t next_change; /* when time alone will change an alert; INT64_MAX for never */
};

/*
 * Reads both, and forgets what is spent. Until it is released or cleared, which it must be after
 * a failure too, no other collector on this store sends for the route.
 */
int ledger_open(struct ledger *ledger, int64_t now, struct error *error);
void ledger_release(struct ledger *ledger);
void ledger_clear(struct ledger *ledger);
/* Stores the entries of the notice's news. */
int ledger_save(struct ledger *ledger, const struct notice *notice, struct error *error);

/* Differs from any earlier value once findings or feedback have changed. */
int ledger_revision(struct store *store, uint64_t *out, struct error *error);
