/* The agent's requests to a collector (schema/wire.h), and what their answers mean. */
#pragma once

#include "agent/delivery/binary.h"
#include "agent/metrics.h"
#include "base/http_client.h"

enum outcome {
	OUTCOME_DONE,
	OUTCOME_REFUSED, /* for good */
	OUTCOME_FAULT,	 /* the collector failed, perhaps only on this item */
	OUTCOME_LATER,	 /* it is away, busy, or wants other credentials */
};

struct connection {
	struct http_client *client;
	const char *url;
	const _Atomic int64_t *deadline_ns;
	struct metrics *metrics;
	/* After any outcome but the first: */
	struct error error;
	int64_t retry_after_s;
};

enum outcome connection_send_window(struct connection *connection, const struct buf *window);
/* Uploads the binary and its debug file, if the collector wants them. */
enum outcome connection_send_binary(struct connection *connection, struct binary *binary);
