/* What is known about binaries, by build id: address tables, and names that arrive late. */
#pragma once

#include "base/buf.h"
#include "store/catalog.h"

/*
 * Keeps an address table, whose bytes mean nothing to the store, unless one of the same or a
 * higher quality is there already. quality is at least 1. `stored` may be NULL.
 */
int store_put_symbols(struct store *store, const char *build_id, uint32_t quality,
		      const void *table, size_t size, bool *stored, struct error *error);
/* quality is 0 if there is no table. The table is appended to `table`, which may be NULL. */
int store_get_symbols(struct store *store, const char *build_id, uint32_t *quality,
		      struct buf *table, struct error *error);

/* Appends the functions that have FRAME_FLAG_UNNAMED and this variant, renamed ones included. */
int store_list_unnamed(struct store *store, const char *build_id, struct function_list *out,
		       struct error *error);

struct rename {
	uint64_t from; /* an unnamed function */
	struct function to;
};

/*
 * From now on every read reports `to` in the place of `from`, in earlier data too. Renaming a
 * function again replaces the earlier choice. Where several functions become one their sums are
 * added, so a stack that held two of them counts twice in inclusive_ns, up to the cell's total.
 */
int store_rename_functions(struct store *store, const struct rename *renames, size_t count,
			   struct error *error);
