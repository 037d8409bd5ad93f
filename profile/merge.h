/* Adding profiles up. */
#pragma once

#include "profile/profile.h"

/* Adds from's samples and counters, and widens into's time to cover it. into has no window id. */
void profile_merge(struct profile *into, const struct profile *from);
