/* A comparison of two commits, from building them to its summary. */
#pragma once

#include "detector/experiment/summary.h"
#include "detector/experiment/workshop.h"

/* Sets the duel's entrants. -ENOEXEC if either does not build. */
int revisions_build(struct duel *duel, struct workshop *workshop, struct lab *lab,
		    const struct commit commits[SIDES], struct error *error);
/* Of a duel that has run. */
json_t *revisions_summary(const struct duel *duel, const struct workshop *workshop,
			  const struct lab *lab, const struct commit commits[SIDES],
			  uint64_t fleet);
