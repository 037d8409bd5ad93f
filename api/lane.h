/* A queue of requests and the threads that handle them, each with its own handle on the store. */
#pragma once

#include "api/routes.h"
#include "base/clock.h"

/*
 * Someone is waiting for the answer to a question, while an agent can wait and has a spool. On a
 * full core, each chore gets two thirds as much of it as ingest.
 */
enum { NICENESS_INGEST = 8, NICENESS_CHORES = 10 };

/* How long a loop that the watchdog relies on may sleep. */
#define LANE_TURN_NS (250 * NS_PER_MS)

struct lane;

struct lane_options {
	enum lane_kind kind;
	const struct store_options *store;
	const struct shared *shared;
	/* Called on the lane's thread once the request has its reply. */
	void (*answered)(struct request *request);
};

int lane_start(const struct lane_options *options, struct lane **out, struct error *error);
/* How many requests no thread has taken yet. */
size_t lane_waiting(struct lane *lane);
/* When a thread last came for work, by the monotonic clock. LANE_WINDOWS does so even if idle. */
int64_t lane_turned_ns(struct lane *lane);
void lane_submit(struct lane *lane, struct request *request);
/* Answers everything that was submitted, and frees the lane. */
void lane_stop(struct lane *lane);

/* Runs the request's handler on this thread; the request then has a reply. */
void lane_handle(struct request *request, struct worker *worker);
