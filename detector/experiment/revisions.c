#include "detector/experiment/revisions.h"

int revisions_build(struct duel *duel, struct workshop *workshop, struct lab *lab,
		    const struct commit commits[SIDES], struct error *error)
{
	int err = 0;

	for (int side = 0; !err && side < SIDES; side++)
		err = workshop_entrant(workshop, lab, commits[side].hash, &duel->entrants[side],
				       error);
	return err;
}

json_t *revisions_summary(const struct duel *duel, const struct workshop *workshop,
			  const struct lab *lab, const struct commit commits[SIDES], uint64_t fleet)
{
	return summary_make(&(struct summary_source){ duel,
						      lab,
						      fleet,
						      { &commits[BASELINE], &commits[CANDIDATE] },
						      repo_location(workshop->repo),
						      workshop->options->cache_dir });
}
