/*
 * The small things that a store knows. Each is a row that is true at its highest version, so the
 * choice of version decides between writers: the latest, the earliest, or the largest number.
 */
#pragma once

#include "store/clickhouse/clock.h"

/* These values are stored. Unless it says otherwise, a version is a stamp. */
enum fact_kind {
	FACT_SCHEMA = 1, /* version: the schema's */
	FACT_LAYOUT = 2, /* the earliest; numbers: step and grain; text: the cluster */
	FACT_MARK = 3,	 /* name: one of MARK_; numbers: its time */

	FACT_SERVICE = 10, /* scope: the service; version: its revision */
	/* scope: the service; name: the release */
	FACT_RELEASE = 11,    /* the earliest; numbers: the release's rank among those known */
	FACT_FIRST_SEEN = 12, /* version: fact_first_seen */
	FACT_LAST_SEEN = 13,  /* version: the time; text: the source */
	FACT_REPO = 14,
	FACT_COMMIT = 15,   /* the latest registered, else the earliest sampled */
	FACT_CANARIES = 16, /* version: their count */

	FACT_SEAT = 20,	     /* scope: the service; name: the seat's number */
	FACT_HOST = 21,	     /* scope: the host; version: its count of windows */
	FACT_BUILD = 22,     /* scope: the build id; name: the service, a tab and the release */
	FACT_BUILD_USE = 23, /* scope: the build id; version: the last day */
	FACT_SAMPLED =
		24,	  /* scope: fact_id of a function; name: a service; version: the last day */
	FACT_RENAME = 25, /* scope: fact_id of a function; numbers: the id that it has now */
	FACT_BUILD_NEWS = 26, /* scope: a build id whose releases or symbols have changed */
	FACT_MIGRATED = 27,   /* scope: a service; name: fact_id of a period; numbers: its digest */
};

#define MARK_STEP_STACKS "step_stacks_since"
#define MARK_DETAIL "detail_since"
#define MARK_ALL "all_since" /* earlier samples are void, unless they came after the mark */
#define MARK_RENAMES "renames"
#define MARK_MIGRATING "migrating" /* 1 until a migration is complete */

#define FACT_NUMBERS 8

/* A NULL text is "". */
struct fact {
	enum fact_kind kind;
	const char *scope, *name;
	uint64_t version;
	int64_t numbers[FACT_NUMBERS];
	const char *text;
};

/* All zeros is empty. */
struct facts {
	struct fact *items;
	size_t count, capacity;
	struct idmap positions;
	struct strtab texts;
};

void facts_clear(struct facts *facts);
/* Keeps a copy, unless the same fact is there at a higher version. */
void facts_put(struct facts *facts, struct fact fact);
/* A fact that is missing has version 0, numbers of 0 and an empty text. */
struct fact facts_get(const struct facts *facts, enum fact_kind kind, const char *scope,
		      const char *name);

/* Adds those that meet an SQL condition on their kind, scope and name. */
void facts_read(struct ch *ch, struct facts *out, const char *condition, ...)
	__attribute__((format(printf, 3, 4)));
/* All or none. */
void facts_write(struct ch *ch, const struct facts *facts);
void facts_write_one(struct ch *ch, struct fact fact);
/* Writes a mark's new time, over the one that was read. */
void facts_move_mark(struct ch *ch, const char *name, uint64_t read_version, int64_t time);

char *fact_id(uint64_t id, char out[HASH64_TEXT_SIZE]);

/* From a time to a version that is higher the earlier it is, and back. */
static inline int64_t fact_first_seen(int64_t time)
{
	return INT64_MAX - time;
}
