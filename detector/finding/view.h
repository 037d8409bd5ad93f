/* A finding as people see it: its record, with the feedback, prices and links that apply now. */
#pragma once

#include "base/settings.h"
#include "detector/finding/feedback.h"

struct view_options {
	double core_price; /* of an hour; 0 if there is none */
	const char *currency;
	const char *commit_url; /* a pattern; NULL for the usual layouts */
};

/* Fills a struct view_options. */
extern const struct setting view_settings[];

/* A regression's state and feedback in one word. An open one's follows from the action in force. */
enum finding_status {
	STATUS_FIRING = FEEDBACK_CLEAR,
	STATUS_ACKNOWLEDGED = FEEDBACK_ACKNOWLEDGE,
	STATUS_MUTED = FEEDBACK_MUTE,
	STATUS_EXPECTED = FEEDBACK_EXPECTED,
	STATUS_FALSE_ALARM = FEEDBACK_FALSE_ALARM,
	STATUS_RESOLVED,
};

/* In that order, and then NULL. */
extern const char *const finding_status_names[];

/* What an open regression's status would be. */
enum finding_status status_when_open(const struct feedback *feedback, const json_t *finding,
				     int64_t now);

/* Adds status, feedback, the cost so far and in money, and links, to what finding_view gave. */
void view_complete(json_t *finding, const struct feedback *feedback,
		   const struct view_options *options, int64_t now);
void view_add_history(json_t *finding, const struct feedback *feedback);
