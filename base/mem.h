/* Allocation that aborts when memory runs out, and scope-bound ownership. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/*
 * AUTO(noun) frees a pointer with noun_free() when it leaves scope; DEFINE_AUTO makes that legal.
 */
#define AUTO(noun) __attribute__((cleanup(noun##_cleanup)))
#define DEFINE_AUTO(noun, type, release)               \
	static inline void noun##_cleanup(type **slot) \
	{                                              \
		if (*slot)                             \
			release(*slot);                \
	}
/* For memory from malloc. */
#define AUTO_FREE __attribute__((cleanup(mem_cleanup)))
/* For a struct held by value, which noun_clear() empties. */
#define AUTO_CLEAR(noun) __attribute__((cleanup(noun##_clear)))

/* Hands a pointer over, so that its scope no longer frees it. */
#define MOVE(pointer)                                 \
	({                                            \
		__typeof__(pointer) moved_ = pointer; \
		(pointer) = NULL;                     \
		moved_;                               \
	})

static inline void mem_cleanup(void *slot)
{
	free(*(void **)slot);
}

/* None of these returns NULL, not even for a size of zero. */
void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
void *xmemdup(const void *data, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length);
char *xvasprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0)));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A growing array: `LIST(int) numbers = {};`, `*LIST_ADD(&numbers) = 7;`, `free(numbers.items)`. */
#define LIST(type)                      \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}
/* Appends a zeroed item and returns its address, which is good until the next append. */
#define LIST_ADD(list)                                                                      \
	({                                                                                  \
		(list)->items = mem_extend((list)->items, (list)->count, &(list)->capacity, \
					   sizeof(*(list)->items));                         \
		&(list)->items[(list)->count++];                                            \
	})
/* Makes room for `more` items past the end, without zeroing them. */
#define LIST_RESERVE(list, more)                                                             \
	({                                                                                   \
		if (__builtin_expect((list)->count + (more) > (list)->capacity, 0))          \
			(list)->items = mem_grow((list)->items, (list)->count + (more),      \
						 &(list)->capacity, sizeof(*(list)->items)); \
	})
#define LIST_EACH(item, list)                                  \
	for (__typeof__(*(list)->items) *item = (list)->items; \
	     item && item < (list)->items + (list)->count; item++)

void *mem_grow(void *items, size_t needed, size_t *capacity, size_t size);

/* Makes room for items[count] and zeroes it. */
static inline void *mem_extend(void *items, size_t count, size_t *capacity, size_t size)
{
	if (__builtin_expect(count >= *capacity, 0))
		items = mem_grow(items, count + 1, capacity, size);
	__builtin_memset((char *)items + count * size, 0, size);
	return items;
}

/* qsort that accepts an empty array whose pointer is NULL. */
void mem_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
