/* Handing a message to a route's receiver. No error repeats a secret, even if the receiver does. */
#pragma once

#include "detector/alert/route.h"

/* Whether the files that hold its secrets can be read, and make sense. */
int receiver_check(const struct route_options *options, struct error *error);
/* Changes when a secret does. */
uint64_t receiver_fingerprint(const struct route_options *options);
/* The time that the receiver wants between two messages. */
int64_t receiver_gap_ns(const struct route_options *options);

struct delivery {
	const _Atomic int64_t *deadline_ns; /* as in an http_request; may be NULL */
	bool was_sent;			    /* false if this receiver needs none of the message */
	int64_t retry_after_s;		    /* 0 unless the receiver said */
};

/*
 * message is from detector/alert/message.h. Secret files are read afresh. -EBADMSG means that the
 * receiver finds fault with the message itself; after any other failure, try again.
 */
int receiver_send(struct http_client *client, const struct route_options *options,
		  const json_t *message, struct delivery *delivery, struct error *error);
