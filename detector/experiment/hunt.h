/* A bisection: confirms that the ends differ, searches, and compares the culprit with its parent.
 */
#pragma once

#include "detector/experiment/range.h"
#include "detector/experiment/revisions.h"

struct hunt_options {
	const char *good, *bad;
	struct string_list skipped;
	const json_t *suspects; /* a finding's; may be NULL */
	uint64_t fleet;
};

enum hunt_verdict {
	HUNT_FOUND,
	HUNT_AMBIGUOUS,	  /* between commits that could not be told apart */
	HUNT_UNCONFIRMED, /* the likeliest commit was not shown to be worse than its parent */
	HUNT_NO_DIFFERENCE,
	HUNT_INCONCLUSIVE, /* whether the ends differ */
};

/* Set the first three, and leave the rest zero. */
struct hunt {
	const struct hunt_options *options;
	struct workshop *workshop;
	struct lab *lab;

	struct range range;
	char *journal;
	bool was_resumed;
	json_t *ends; /* the summary of good against bad */
	int metric;   /* the position of the one that is followed, or -1 */

	enum hunt_verdict verdict;
	struct culprit_list culprits;
	struct duel duel;   /* the last one, of the culprits against what came before them */
	json_t *comparison; /* its summary; NULL if there was none */
};

/* After an error or Ctrl-C, the same hunt goes on from where this one was. */
int hunt_run(struct hunt *hunt, struct error *error);
void hunt_clear(struct hunt *hunt);
/* docs/experiments.md describes it. */
json_t *hunt_to_json(const struct hunt *hunt);
