/* The destination of --collector: a spool, and a thread that empties it with retries. */
#pragma once

#include "agent/delivery/destination.h"
#include "agent/metrics.h"
#include "base/http_client.h"

struct sender_options {
	const char *url; /* as parse_collectors takes it */
	struct http_credentials credentials;
	const char *spool;
	uint64_t spool_bytes;
	double flush_timeout_s;
};

/* Pauses and retries scale with window_s. */
int sender_open(const struct sender_options *options, int64_t window_s, struct metrics *metrics,
		struct destination **out, struct error *error);
/* Takes up all but the spool's options, from the next request on. What waits goes by them too. */
int sender_reconfigure(struct destination *destination, const struct sender_options *options,
		       int64_t window_s, struct error *error);
