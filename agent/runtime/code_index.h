/*
 * From an address to the line of a perf map that describes it. Code that is overlapped by later
 * code is gone, so the size follows the code that is there and not the length of the map. All zeros
 * is empty.
 */
#pragma once

#include <stdint.h>

#include "base/mem.h"

#define CODE_MAX_BYTES ((1u << 24) - 1)
#define CODE_MAX_OFFSET ((UINT64_C(1) << 39) - 1)

struct code_range {
	uint64_t start;
	uint64_t size : 24;   /* 0 once it is gone */
	uint64_t offset : 39; /* of its line */
	uint64_t was_found : 1;
};

struct code_span {
	uint64_t start, end;
};

struct code_ranges {
	struct code_range *items; /* by start; none overlap */
	size_t count, capacity;
};

/* New ranges gather in a short list, so that adding one does not move all the others. */
struct code_index {
	struct code_ranges settled, recent;
	size_t visits; /* to settled ranges that were overlapped, since they were last tidied */
};

void code_index_clear(struct code_index *index);
/* The range must not be empty, nor wrap around. Returns a span around all that has changed. */
struct code_span code_index_add(struct code_index *index, struct code_range range);
/* NULL if there is none. Valid until the index changes. */
const struct code_range *code_index_find(struct code_index *index, uint64_t address);
/*
 * Forgets ranges, at least one if there is any, from the earlier half of the lines that it spans.
 * Those that were ever found go last, since hot code tends to be old.
 */
void code_index_forget_older(struct code_index *index);

static inline size_t code_index_count(const struct code_index *index)
{
	return index->settled.count + index->recent.count;
}
