/* A tile is a table of sums with a row for each function. Its head describes the columns. */
#pragma once

#include "base/buf.h"
#include "store/samples.h"

/* All zeros is empty. */
struct tile_head {
	LIST(struct cell) cells; /* by step and host; service and release are not kept */
	LIST(uint64_t) units_ns; /* each divides every sum of its cell; 0 if those are all 0 */
	struct buf storage;	 /* of a decoded head's host names */
};

void tile_head_clear(struct tile_head *head);
void tile_head_add(struct tile_head *head, const struct cell *cell, uint64_t unit_ns);

#define TILE_NO_CELL UINT32_MAX

/*
 * Fills `out` with a cell for each step, or for each step and host, and returns where each of the
 * cells of `parts` went, for the caller to free. By host, a cell without one goes to TILE_NO_CELL.
 * `out` borrows the host names.
 */
uint32_t *tile_head_combine(const struct tile_head *parts, int64_t step_s, bool by_host,
			    struct tile_head *out);

void tile_head_encode(const struct tile_head *head, bool by_host, struct buf *out);
/* Replaces the head's content. -EBADMSG if the bytes are damaged. */
int tile_head_decode(struct tile_head *head, const void *data, size_t size);
