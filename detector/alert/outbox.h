/*
 * What one route has been told, and so what it must be told next. This does no I/O.
 *
 * There is no queue of events. The regressions as they stand are compared with an entry for each
 * one that the receiver may have heard of, and the differences are the messages. So it makes no
 * difference who found a regression or when, and an outage leaves no backlog of stale news.
 *
 * A message is sent in three steps: outbox_begin and storing the entries; sending it;
 * outbox_confirm and storing them again. An entry that was never confirmed is news until it is.
 *
 * Messages with the same key form a thread, which is one incident at a pager. A thread is about one
 * release, and its key is the id of the costliest finding that opened it. Past the route's budget,
 * all further releases share one storm thread.
 */
#pragma once

#include "base/hash.h"
#include "base/idmap.h"
#include "base/timestamp.h"
#include "detector/finding/view.h"

#define OUTBOX_KEY_SIZE 32
#define OUTBOX_BUDGET_S HOUR_S
/* A storm thread gets no more than one message in this time. */
#define OUTBOX_STORM_GAP_S (5 * MINUTE_S)

static inline bool status_is_live(enum finding_status status)
{
	return status == STATUS_FIRING || status == STATUS_ACKNOWLEDGED;
}

/* A regression as it stands. */
struct alert {
	char id[HASH64_TEXT_SIZE];
	uint64_t release; /* the same for the findings of one release of one service */
	enum finding_status status;
	double cores;
	bool is_eligible; /* for this route, whatever it costs */
	json_t *finding;  /* for the message; the outbox does not look at it */
};

struct alert_list {
	struct alert *items;
	size_t count, capacity;
};

struct outbox_policy {
	double min_cores, max_cores; /* a release is announced if its sum is in [min, max) */
	uint64_t max_per_hour;	     /* new threads; 0 for any number */
};

struct outbox_entry {
	char id[HASH64_TEXT_SIZE]; /* the finding's */
	char key[OUTBOX_KEY_SIZE];
	enum finding_status status; /* the latest that was sent, or tried */
	bool is_confirmed;
	int64_t sequence;  /* counts the changes of status */
	int64_t opened_at; /* when it was announced */
	int64_t sent_at;   /* of the latest attempt */
};

/* All zeros is empty. */
struct outbox {
	LIST(struct outbox_entry) entries;
	struct idmap positions;
};

void outbox_clear(struct outbox *outbox);
/* NULL if there is none. */
struct outbox_entry *outbox_find(const struct outbox *outbox, const char *id);
/* Adds a blank one if there is none. It is good until the next is added. */
struct outbox_entry *outbox_add(struct outbox *outbox, const char *id);

/* Whether the receiver has been told that it ended. */
bool outbox_entry_is_closed(const struct outbox_entry *entry);
/* Whether forgetting it would change nothing. */
bool outbox_entry_is_spent(const struct outbox_entry *entry, int64_t now);

struct notice {
	char key[OUTBOX_KEY_SIZE];
	/* Of the whole thread, once this is told: firing, acknowledged or resolved. */
	enum finding_status status;
	LIST(const struct alert *) news; /* what fires first, and then the costliest */
};

struct notice_list {
	struct notice *items;
	size_t count, capacity;
};

void notice_list_clear(struct notice_list *list);

/*
 * The messages that are due, the most urgent first. They point into alerts, which should have one
 * for each entry that is not closed.
 */
struct notice_list outbox_plan(const struct outbox *outbox, const struct alert_list *alerts,
			       const struct outbox_policy *policy, int64_t now);
/* Both change the entries of the notice's news. The first returns an id that a retry keeps. */
uint64_t outbox_begin(struct outbox *outbox, const struct notice *notice, int64_t now);
void outbox_confirm(struct outbox *outbox, const struct notice *notice, int64_t now);
