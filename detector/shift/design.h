/* What is compared with what: the part that each cell of a history plays. */
#pragma once

#include "detector/shift/history.h"

enum role {
	ROLE_NONE,
	ROLE_PAST,    /* shows what happened a day or a week earlier */
	ROLE_HISTORY, /* also tells how noisy a function is, but not what its level was */
	ROLE_BEFORE,
	ROLE_BETWEEN, /* part of the way, in a drift */
	ROLE_AFTER,
};

struct design_cell {
	enum role role;
	float progress; /* 0 before the change and 1 after it */
};

struct design {
	const struct history *history;
	struct design_cell *cells; /* one for each cell of the history */
	int64_t time;		   /* when the after side begins */
	int64_t hold_s;		   /* how long a change must last */
	bool is_over;		   /* the after side will not grow, so less than that may do */
	bool is_drift;		   /* a slow change is expected, not a step at `time` */
	int64_t before_deploy; /* when the before side was deployed; 0 unless `time` is a deploy */
};

static inline void design_clear(struct design *design)
{
	free(design->cells);
}

static inline bool role_is_side(enum role role)
{
	return role == ROLE_BEFORE || role == ROLE_AFTER;
}

/* A function's share of the cells that have this role and lie in [from, to). */
double design_share(const struct design *design, uint32_t function, enum measure measure,
		    enum role role, int64_t from, int64_t to);

/* The sides as array indexes. */
enum { BEFORE, AFTER };

/* What is measured: a function or, where names differ or repeat, the sum of a few. */
#define SUBJECT_MAX_FUNCTIONS 8

struct subject {
	uint32_t functions[SUBJECT_MAX_FUNCTIONS]; /* positions in the history */
	uint32_t count;
	enum measure measure;
};

static inline struct subject subject_of(uint32_t function, enum measure measure)
{
	return (struct subject){ { function }, 1, measure };
}

static inline double subject_count(const struct subject *subject, const struct history *history,
				   size_t cell)
{
	double count = 0;

	for (uint32_t i = 0; i < subject->count; i++)
		count += history_counts(history, subject->functions[i], subject->measure)[cell];
	return count;
}
