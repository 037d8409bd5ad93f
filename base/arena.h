/* Many small allocations that are freed together. All zeros is an empty arena. */
#pragma once

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t free_bytes;  /* in the newest block */
	size_t total_bytes; /* handed out so far */
};

/* Zeroed, aligned for any scalar up to 8 bytes, never NULL. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
const char *arena_copy_text(struct arena *arena, const char *text);
void arena_clear(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
