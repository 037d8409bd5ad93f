#include "tests/support/mutate.h"

#include <string.h>

static void mutate_once(struct buf *bytes, struct rng *rng)
{
	static const char marks[] = "\0\n\t ;,\"#()[]+-.:9\377\200";
	AUTO_CLEAR(buf) struct buf tail = {};
	size_t at = rng_below(rng, bytes->size);
	size_t length = 1 + rng_below(rng, MIN(bytes->size - at, 24));

	buf_add(&tail, bytes->data + at, bytes->size - at);
	switch (rng_below(rng, 6)) {
	case 0:
		bytes->data[at] ^= (uint8_t)(1 << rng_below(rng, 8));
		break;
	case 1:
		bytes->data[at] = (uint8_t)marks[rng_below(rng, sizeof(marks))];
		break;
	case 2:
		memset(bytes->data + at, rng_below(rng, 2) ? '9' : 0xff, length);
		break;
	case 3:
		bytes->size = at + length;
		buf_add(bytes, tail.data, tail.size);
		break;
	case 4:
		bytes->size = at;
		buf_add(bytes, tail.data + length, tail.size - length);
		break;
	default:
		bytes->size = at;
	}
}

uint8_t *mutate_copy(const void *seed, size_t seed_size, struct rng *rng, size_t *size)
{
	AUTO_CLEAR(buf) struct buf bytes = {};

	buf_add(&bytes, seed, seed_size);
	for (size_t left = 1 + rng_below(rng, 4); left && bytes.size; left--)
		mutate_once(&bytes, rng);
	*size = bytes.size;
	return xmemdup(bytes.data, bytes.size);
}
