/*
 * When to sample. A fixed period locks onto periodic work and misreads it badly, so time is cut
 * into spells, each with its own random period. A sample weighs as much as its period.
 *
 * Setting a timer discards the time since its last tick. So a spell ends just after a whole number
 * of periods, and what is discarded all the same is added to the weights of the next.
 */
#pragma once

#include "base/rng.h"

/* All zeros, with a seeded rng, is the state before the first spell. */
struct schedule {
	struct rng rng;
	int64_t first_ns, start_ns; /* of the first spell and of this one */
	int64_t period_ns, weight_ns;
	int64_t length_ns; /* a whole number of periods */
};

/* Starts a spell now, with a period of 0.5 to 1.5 times mean_period_ns. */
void schedule_draw(struct schedule *schedule, int64_t mean_period_ns, int64_t now_ns);
