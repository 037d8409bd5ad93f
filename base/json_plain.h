/* The fast path through a JSON string, in either direction. */
#pragma once

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/*
 * Copies printable ASCII other than quotes and backslashes, eight bytes at a time, and returns how
 * much that was. It may stop short of the last seven bytes, and may write up to `size` bytes.
 */
static inline size_t json_copy_plain(char *to, const void *from, size_t size)
{
	const uint64_t ones = UINT64_MAX / 255;
	size_t done = 0;

	for (uint64_t word; size - done >= sizeof(word); done += sizeof(word)) {
		memcpy(&word, (const char *)from + done, sizeof(word));
		memcpy(to + done, &word, sizeof(word));
		word = le64toh(word);

		/* A subtraction sets a byte's top bit if it was too small; the lowest mark is
		 * exact. */
		uint64_t marks = (word | (word - ' ' * ones) | ((word ^ '"' * ones) - ones) |
				  ((word ^ '\\' * ones) - ones)) &
				 0x80 * ones;
		if (marks)
			return done + (size_t)__builtin_ctzll(marks) / 8;
	}
	return done;
}
