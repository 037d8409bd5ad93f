#include "base/arena.h"

#include <stdint.h>

#include <string.h>

#include "base/mem.h"

#define BLOCK_BYTES 65000

struct arena_block {
	struct arena_block *older;
	uint64_t bytes[];
};

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		abort();
	bytes = (bytes + 7) & ~(size_t)7;
	if (!arena->newest || bytes > arena->free_bytes) {
		arena->free_bytes = MAX(bytes, BLOCK_BYTES);

		struct arena_block *block = xcalloc(1, sizeof(*block) + arena->free_bytes);
		block->older = arena->newest;
		arena->newest = block;
	}
	arena->free_bytes -= bytes;
	arena->total_bytes += bytes;
	return (char *)arena->newest->bytes + arena->free_bytes;
}

const char *arena_copy_text(struct arena *arena, const char *text)
{
	size_t size = strlen(text) + 1;

	return memcpy(arena_alloc(arena, size, 1), text, size);
}

void arena_clear(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *older = arena->newest->older;

		free(arena->newest);
		arena->newest = older;
	}
	*arena = (struct arena){};
}
