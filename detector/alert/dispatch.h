/* The sending for one route: when to look, in which order to send, and when to try again. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "detector/alert/route.h"

/* Since the collector started. Times are Unix seconds, or 0. */
struct route_health {
	uint64_t sent, failures;
	uint64_t pending;      /* messages that are due, refused ones included */
	uint64_t refused;      /* those that the receiver found fault with */
	int64_t failing_since; /* the first of the present run of failures, or of the refusals */
	int64_t last_sent_at;
	struct error last_error; /* empty unless it is failing */
};

/* One thread uses it at a time. */
struct dispatch;

/* Called on the dispatch's thread after each run, and during one that is held up. */
typedef void health_reporter(void *context, const struct route_health *health);

/*
 * turn is the same for all routes. deadline_ns is INT64_MAX until another thread lowers it to the
 * time by which to have stopped.
 */
struct dispatch *dispatch_new(const struct store_options *store, pthread_mutex_t *turn,
			      const _Atomic int64_t *deadline_ns, health_reporter *report,
			      void *context);
void dispatch_free(struct dispatch *dispatch);
/* Takes over the route. What was held back after a failure is tried again at once. */
void dispatch_set_route(struct dispatch *dispatch, struct alert_route *route);

/*
 * Does what is due, for a few seconds unless the receiver or the store holds it up. Returns when to
 * call again, on the monotonic clock.
 */
int64_t dispatch_run(struct dispatch *dispatch);

/* Sends a made-up regression, or its end, without regard to the route's conditions. */
int dispatch_test(const struct alert_route *route, bool is_resolved, struct error *error);
