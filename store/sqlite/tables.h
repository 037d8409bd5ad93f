/* Work on the tables that several files share, inside the caller's transaction. */
#pragma once

#include "store/parts/part.h"
#include "store/plan.h"
#include "store/sqlite/db.h"
#include "store/windows.h"

/* catalog.c */

/* Raises the store's revision and returns it. */
int64_t db_next_revision(struct db *db);

struct release_ids {
	int64_t service, release;
};

/* Adds the service and the release if they are new, and gives the service that revision. */
struct release_ids db_touch_release(struct db *db, const char *service, const char *release,
				    int64_t revision);
void db_count_for_host(struct db *db, const struct window *window);

/* functions.c */

#define SQL_FUNCTION_COLUMNS "id, name, variant, file, module, line, flags"
#define FUNCTION_COLUMNS 7
/* From a row that starts with SQL_FUNCTION_COLUMNS. Its texts last until the next row. */
struct function db_function(const struct rows *row);
void db_put_function(struct db *db, const struct function *function, int64_t day);
void db_use_symbols(struct db *db, const char *build_id, int64_t time);
/* As of this transaction. They last until the next call in another. */
const struct renames *db_renames(struct db *db);

/* samples.c */

struct detail_marks db_read_marks(struct db *db);

/* usage.c */

/* Fails the transaction if the disk has no more than the reserve left. */
void db_require_room(struct db *db);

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

static inline int64_t db_tree_checksum(struct buf tree)
{
	return (int64_t)hash_bytes(tree.data, tree.size, 0);
}

/* Appends the whole part. False if its checksum is wrong. */
bool db_load_part(struct db *db, int64_t id, struct part_list *out);

/* False if the row is gone already. */
typedef bool row_deleter(struct db *db, int64_t id);
row_deleter db_delete_part, db_delete_slice;

struct row_ids {
	int64_t *items;
	size_t count, capacity;
};

static inline void row_ids_clear(struct row_ids *ids)
{
	free(ids->items);
}

/* The rest make their own transactions. */

/* Swaps the inputs for the parts made from them, or does nothing if any input is gone. */
int db_replace(struct db *db, const struct row_ids *inputs, row_deleter *delete_input,
	       int64_t release, const struct part_list *parts, struct error *error);
/* Deletes the parts whose periods end by `before`. */
int db_delete_parts(struct db *db, enum part_kind kind, int64_t before, const _Atomic bool *stop,
		    struct error *error);
