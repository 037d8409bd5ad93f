/* One comparison of a baseline with a candidate, from the warm-up to the profiles. */
#pragma once

#include "detector/experiment/lab.h"

enum duel_end { DUEL_CLEAR, DUEL_OUT_OF_TIME, DUEL_INTERRUPTED };

/* Set the first two, and leave the rest zero. */
struct duel {
	struct entrant entrants[SIDES];
	size_t least_pairs; /* the budget does not end it before these */

	struct pair_list pairs;
	struct judgement judgement;
	enum duel_end end;
	double seconds;

	struct profile *profiles[SIDES]; /* NULL if there are none, */
	struct error profile_problem;	 /* for this reason, unless none were wanted */
};

void duel_clear(struct duel *duel);
/* Ctrl-C is an error only if it comes before the first pair has been measured. */
int duel_run(struct duel *duel, struct lab *lab, struct error *error);
/* Samples further runs, so that the timed ones are undisturbed. Lacking privileges is no error. */
int duel_profile(struct duel *duel, struct lab *lab, struct error *error);
