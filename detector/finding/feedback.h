/*
 * What people have said of a regression. It is kept apart from the finding, which only the detector
 * writes: one record for each finding, {version, history}, whose latest entry is the one that
 * counts.
 */
#pragma once

#include "base/json.h"
#include "store/records.h"

#define FEEDBACK_VERSION 1
/* A finding that has come back this often is taken to flap, and coming back is no news. */
#define FLAPPING_REOPENINGS 2

enum feedback_action {
	FEEDBACK_CLEAR,
	FEEDBACK_ACKNOWLEDGE,
	FEEDBACK_MUTE,
	FEEDBACK_EXPECTED,
	FEEDBACK_FALSE_ALARM,
};

/* In that order, and then NULL. */
extern const char *const feedback_action_names[];

struct feedback_entry {
	enum feedback_action action;
	int64_t at;
	int64_t until;	       /* of a mute */
	const char *by, *note; /* may be NULL */
	/* The finding's delta_cores and reopened at that time. */
	double cores;
	int64_t reopened;
};

/* All zeros is none. The entries' texts belong to json. */
struct feedback {
	LIST(struct feedback_entry) history; /* oldest first */
	json_t *json;
};

void feedback_clear(struct feedback *feedback);
int feedback_parse(const struct record *record, struct feedback *out, struct error *error);
int feedback_read(struct store *store, const char *finding_id, struct feedback *out,
		  struct error *error);
/* Stores a new entry, whose cores and reopened it takes from the finding. */
int feedback_give(struct store *store, const json_t *finding, struct feedback_entry entry,
		  struct error *error);

/*
 * The latest entry, or NULL if that is a `clear`, a mute that has run out, or an acknowledgement of
 * a finding that has since come back or doubled in cost.
 */
const struct feedback_entry *feedback_in_force(const struct feedback *feedback,
					       const json_t *finding, int64_t now);
/* As users see it; null for NULL. */
json_t *feedback_entry_view(const struct feedback_entry *entry);
