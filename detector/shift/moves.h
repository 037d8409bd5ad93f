/*
 * Whether a rise and a fall are one cost that moved: a rename, an extraction, inlining, a hand-
 * over.
 */
#pragma once

#include "detector/shift/causes.h"

/* What the source says of the two. */
enum authorship { AUTHORS_UNKNOWN, AUTHORS_SAME, AUTHORS_DIFFER };

bool move_is_plausible(const struct cause *rise, const struct cause *fall,
		       enum authorship authorship);

/* Whether the function ran on only one side. */
bool effect_is_new(const struct effect *effect);
bool effect_is_gone(const struct effect *effect);
