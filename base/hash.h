/* Content hashes (XXH3). Stored ids are made of these, so their values may never change. */
#pragma once

#include <ctype.h>
#include <stddef.h>
#include <stdint.h>

struct hash128 {
	uint8_t bytes[16];
};

#define HASH64_TEXT_SIZE 17
#define HASH128_TEXT_SIZE 33

/* SplitMix64's finish: one to one, close numbers end far apart, and 0 stays 0. */
static inline uint64_t hash_scatter(uint64_t number)
{
	number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9;
	number = (number ^ number >> 27) * 0x94d049bb133111eb;
	return number ^ number >> 31;
}

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed);
/* Chain calls through seed to hash several fields: ("ab", "c") differs from ("a", "bc"). */
uint64_t hash_text(const char *text, uint64_t seed);
struct hash128 hash_wide(const void *data, size_t size, uint64_t seed);
/* A key, or a seed, of two numbers. */
uint64_t hash_pair(uint64_t first, uint64_t second);

/* The value of what is known to be a hexadecimal digit. */
static inline unsigned hex_digit(char digit)
{
	return (unsigned)(digit & 15) + 9 * (digit > '9');
}

/* Moves *at past up to so many digits, at most 16, and returns their value. Quicker than strtoul.
 */
static inline uint64_t hex_take(char **at, int max_digits)
{
	uint64_t number = 0;

	for (; max_digits-- && isxdigit((unsigned char)**at); ++*at)
		number = number << 4 | hex_digit(**at);
	return number;
}

/* Writes 2 * size lower-case digits and a NUL; returns out. */
char *hex_format(const void *data, size_t size, char *out);
/* -EINVAL unless text is exactly 2 * size digits. */
int hex_parse(const char *text, void *out, size_t size);
