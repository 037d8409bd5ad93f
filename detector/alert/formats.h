/* A message of detector/alert/message.h as each receiver takes it, within that one's limits. */
#pragma once

#include "base/json.h"

/* A firing alert lasts for this many of the intervals at which it is resent. */
#define ALERTMANAGER_LEASE_RESENDS 30

/* For POST /api/v2/alerts: one alert for each finding. */
json_t *format_alertmanager(const json_t *message, int64_t now, int64_t resend_s);
/* For an incoming webhook. */
json_t *format_slack(const json_t *message);
/* An event of the Events API v2, or NULL if the message changes nothing about the incident. */
json_t *format_pagerduty(const json_t *message, const char *routing_key);
