#include "base/hash.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <xxhash.h>

static const char digits[] = "0123456789abcdef";

/* XXH3 only xors its seed into a short input, so inputs and seeds that are both close collide. */
uint64_t hash_bytes(const void *data, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(data, size, hash_scatter(seed));
}

uint64_t hash_text(const char *text, uint64_t seed)
{
	return hash_bytes(text, strlen(text) + 1, seed);
}

uint64_t hash_pair(uint64_t first, uint64_t second)
{
	const uint64_t both[] = { htole64(first), htole64(second) };

	return hash_bytes(both, sizeof(both), 0);
}

struct hash128 hash_wide(const void *data, size_t size, uint64_t seed)
{
	XXH128_canonical_t canonical;
	struct hash128 hash;

	XXH128_canonicalFromHash(&canonical, XXH3_128bits_withSeed(data, size, hash_scatter(seed)));
	memcpy(hash.bytes, canonical.digest, sizeof(hash.bytes));
	return hash;
}

char *hex_format(const void *data, size_t size, char *out)
{
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++) {
		out[2 * i] = digits[bytes[i] >> 4];
		out[2 * i + 1] = digits[bytes[i] & 15];
	}
	out[2 * size] = 0;
	return out;
}

int hex_parse(const char *text, void *out, size_t size)
{
	uint8_t *bytes = out;

	if (strspn(text, "0123456789abcdefABCDEF") != 2 * size || text[2 * size])
		return -EINVAL;
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(hex_digit(text[2 * i]) << 4 | hex_digit(text[2 * i + 1]));
	return 0;
}
