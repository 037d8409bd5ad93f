/*
 * Commits that are checked out and built, kept for later experiments. Each lies in
 * CACHE/builds-1/KEY/tree, where the key stands for the repository, the build command, its
 * variables and the commit. Several processes can share the cache.
 */
#pragma once

#include "detector/experiment/lab.h"
#include "detector/source/repo.h"

struct workshop_options {
	const char *repo, *build, *run, *cache_dir;
	double timeout_s;
	uint64_t kept_builds;
	bool is_fresh;
};

/* Fills a struct workshop_options. */
extern const struct setting workshop_settings[];

/* All zeros is closed. */
struct workshop {
	const struct workshop_options *options;
	struct repo *repo;
	uint64_t recipe; /* a hash of all that decides a build, but for the commit */
	char *folder;
	LIST(struct build) builds; /* that this process uses */
};

int workshop_open(struct workshop *workshop, const struct workshop_options *options,
		  struct error *error);
/* Also removes the builds that were used longest ago, beyond those that are to be kept. */
void workshop_clear(struct workshop *workshop);

/*
 * The run command in a commit's tree, which is built if need be. It lasts as long as the workshop.
 * -ENOEXEC if the build fails, whose output is then in the lab.
 */
int workshop_entrant(struct workshop *workshop, struct lab *lab, const char *hash,
		     struct entrant *out, struct error *error);
