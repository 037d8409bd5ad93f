/* One step of a hunt: is this commit like the good end, or like the bad one? */
#pragma once

#include "detector/experiment/hunt.h"

/* Adds runs to the commit's counts, or skips it. */
int probe_commit(struct hunt *hunt, size_t commit, struct error *error);
