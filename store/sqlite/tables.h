/* Work on the tables that several files share. All of it runs inside the caller's transaction. */
#pragma once

#include "store/parts/part.h"
#include "store/sqlite/db.h"
#include "store/windows.h"

/* catalog.c */

/* Raises the store's revision and returns it. */
int64_t db_next_revision(struct store *store);

struct release_ids {
	int64_t service, release;
};

/* Adds the service and the release if they are new, and gives the service that revision. */
struct release_ids db_touch_release(struct store *store, const char *service, const char *release,
				    int64_t revision);

/* functions.c */

void db_put_function(struct store *store, const struct function *function, int64_t day);
/* As of this transaction. They last until the next call in another. */
const struct renames *db_renames(struct store *store);

/* parts.c */

#define SQL_SLICE_CELL "start, duration_s, panel_host, cpu_ns, samples, truncated_ns, unnamed_ns"
#define SLICE_CELL_COLUMNS 7
/* From a row that starts with SQL_SLICE_CELL. The host lasts until the next row. */
struct cell db_slice_cell(const struct rows *row);

/* The value of chunks.first_function. */
static inline int64_t db_chunk_key(uint64_t function)
{
	return (int64_t)(function ^ UINT64_C(1) << 63);
}

void db_add_parts(struct store *store, int64_t release, const struct part_list *parts);
/* Appends the whole part. */
void db_load_part(struct store *store, int64_t id, struct part_list *out);
/* False if it is gone already. */
bool db_delete_part(struct store *store, int64_t id);
