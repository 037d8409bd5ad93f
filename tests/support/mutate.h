/* Seeded damage to valid input, for testing parsers. */
#pragma once

#include "base/buf.h"
#include "base/rng.h"

/*
 * A copy of seed with a few bytes changed, added, repeated or cut. It is allocated at its exact
 * size, so that AddressSanitizer sees any read past the end; the caller frees it.
 */
uint8_t *mutate_copy(const void *seed, size_t seed_size, struct rng *rng, size_t *size);
