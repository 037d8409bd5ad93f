/* Seeded pseudo-random numbers (SplitMix64), for jitter and simulation; never for secrets. */
#pragma once

#include <stdint.h>

#include "base/hash.h"

struct rng {
	uint64_t state;
};

static inline uint64_t rng_next(struct rng *rng)
{
	return hash_scatter(rng->state += 0x9e3779b97f4a7c15);
}

/* In [0, bound). */
static inline uint64_t rng_below(struct rng *rng, uint64_t bound)
{
	return (uint64_t)((unsigned __int128)rng_next(rng) * bound >> 64);
}

/* In [0, 1). */
static inline double rng_uniform(struct rng *rng)
{
	return (double)(rng_next(rng) >> 11) * 0x1p-53;
}
