/* Telling apart the scripts of a repository whose paths end alike. */
#pragma once

#include "detector/source/repo.h"
#include "profile/function.h"

/*
 * A script's variant is only an end of its path, so index.js joins to lib/orders/index.js too.
 * Whether, at that commit, another file fits the sampled function better than this path does.
 */
bool namesake_fits_better(struct repo *repo, const char *commit, const struct function *sampled,
			  const char *path);
