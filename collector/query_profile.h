/* Stored stacks as a profile again, for other tools. */
#pragma once

#include "collector/query.h"
#include "profile/profile.h"

/*
 * All of the selection's stacks in one profile, which has no samples if there are none. Its period
 * is the mean CPU time of the stored samples. -EFBIG past LIMIT_PROFILE_FRAMES.
 */
int query_profile(struct store *store, const struct selection *selection, struct profile **out,
		  struct error *error);
