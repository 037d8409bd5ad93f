/*
 * A message as a webhook gets it, which docs/alerting.md describes. What the other receivers get is
 * made from it.
 */
#pragma once

#include "detector/alert/route.h"

#define MESSAGE_VERSION 1

/* After outbox_begin, which gives the id. */
json_t *message_new(const struct alert_route *route, const struct outbox *outbox,
		    const struct notice *notice, uint64_t id);
/* About a made-up regression, which fires or is resolved. */
json_t *message_new_test(const struct alert_route *route, bool is_resolved, int64_t now);
