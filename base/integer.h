/* Small pieces of integer arithmetic that stored formats share. */
#pragma once

#include <stdint.h>

/* Zero is neutral. Quickest when value is a multiple of divisor already. */
static inline uint64_t integer_gcd(uint64_t divisor, uint64_t value)
{
	while (divisor) {
		uint64_t rest = value % divisor;

		value = divisor;
		divisor = rest;
	}
	return value;
}

/* Maps differences 0, -1, 1, -2, ... (modulo 2^64) to 0, 1, 2, 3, ... */
static inline uint64_t integer_zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t integer_unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}
