/*
 * A finding as it is kept from pass to pass. Its record is the JSON that users see, described in
 * docs/detection.md, with the fields of this struct beside it under "memory".
 */
#pragma once

#include "base/json.h"
#include "detector/history/calendar.h"
#include "detector/shift/history.h"
#include "store/records.h"

#define FINDING_VERSION 1

enum finding_kind { KIND_REGRESSION, KIND_IMPROVEMENT, KIND_COST_SHIFT, KIND_TRANSIENT };

const char *finding_kind_name(enum finding_kind kind);

/* A stack position that it explains. */
struct finding_part {
	uint64_t function;
	enum measure measure;
	double change;
};

struct part_list {
	struct finding_part *items;
	size_t count, capacity;
};

struct finding {
	char id[HASH64_TEXT_SIZE];
	enum finding_kind kind;
	int64_t time;
	uint32_t release;	 /* or NO_RELEASE */
	double certainty;	 /* that it began with that release and no other */
	int64_t since;		 /* when a drift began; 0 for a step */
	int64_t ended;		 /* when it went away without a release; 0 if it has not */
	bool is_withdrawn;	 /* more data showed that there was no such change */
	uint32_t undone_by;	 /* the release that took it back, or NO_RELEASE */
	int64_t reopened;	 /* how often it had come back as a regression, when it was read */
	bool was_resolved;	 /* it was a resolved regression then */
	struct part_list parts;	 /* the one that names it first; none for a slowdown */
	struct part_list echoes; /* the callers and callees that move with the parts */
	json_t *json;
	char *stored; /* its record's body; NULL if it has none yet */
};

/* One service's. */
struct finding_list {
	struct finding **items;
	size_t count, capacity;
};

int findings_read(struct store *store, const struct calendar *calendar, struct finding_list *out,
		  struct error *error);
void finding_list_clear(struct finding_list *list);
/* function is the id of the one that names it. If the same id exists, that finding is returned. */
struct finding *findings_add(struct finding_list *list, const struct calendar *calendar,
			     uint32_t release, int64_t time, uint64_t function);
/* The body of its record, for the caller to free. */
char *finding_encode(const struct finding *finding, const struct calendar *calendar);

/* What users see of a record: all of it, or without diffs, authors and what was folded into it. */
int finding_view(const char *body, bool is_whole, json_t **out, struct error *error);
