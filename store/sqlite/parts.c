#include "store/sqlite/tables.h"

/* Ingest waits for each transaction. */
#define DELETED_BYTES_AT_ONCE (16 << 20)
#define DELETED_PARTS_AT_ONCE 512

struct cell db_slice_cell(const struct rows *row)
{
	int64_t start = rows_int(row, 0), duration_s = rows_int(row, 1);

	return (struct cell){ .start = start,
			      .end = start + duration_s,
			      .host_seconds = (uint64_t)duration_s,
			      .longest_s = duration_s,
			      .host = rows_text(row, 2),
			      .cpu_ns = (uint64_t)rows_int(row, 3),
			      .samples = (uint64_t)rows_int(row, 4),
			      .truncated_ns = (uint64_t)rows_int(row, 5),
			      .unnamed_ns = (uint64_t)rows_int(row, 6) };
}

static void add_part(struct db *db, int64_t release, const struct part *part)
{
	db_run(db,
	       "INSERT INTO parts (kind, release, period, size, checksum, head)"
	       " VALUES (?, ?, ?, ?, ?, ?)",
	       INT(part->kind), INT(release), INT(part->period), INT(part_size(part)),
	       INT(part_checksum(part)), BLOB(part->head.data, part->head.size));

	int64_t id = sqlite3_last_insert_rowid(db->file);
	LIST_EACH(chunk, &part->chunks)
		db_run(db, "INSERT INTO chunks VALUES (?, ?, ?)", INT(id),
		       INT(db_chunk_key(chunk->first_function)),
		       BLOB(chunk->bytes.data, chunk->bytes.size));
	db_run(db,
	       "INSERT OR IGNORE INTO unmerged SELECT release, kind, period FROM parts"
	       " WHERE release = ? AND kind = ? AND period = ? AND id != ? LIMIT 1",
	       INT(release), INT(part->kind), INT(part->period), INT(id));
}

bool db_load_part(struct db *db, int64_t id, struct part_list *out)
{
	struct part *part = LIST_ADD(out);
	uint64_t checksum = 0;

	DB_EACH(row, db, "SELECT kind, period, head, checksum FROM parts WHERE id = ?", INT(id)) {
		struct buf head = rows_bytes(&row, 2);

		part->kind = (enum part_kind)rows_int(&row, 0);
		part->period = rows_int(&row, 1);
		checksum = (uint64_t)rows_int(&row, 3);
		buf_add(&part->head, head.data, head.size);
	}
	DB_EACH(row, db,
		"SELECT first_function, bytes FROM chunks WHERE part = ? ORDER BY first_function",
		INT(id)) {
		struct chunk *chunk = LIST_ADD(&part->chunks);
		struct buf bytes = rows_bytes(&row, 1);

		chunk->first_function = (uint64_t)db_chunk_key((uint64_t)rows_int(&row, 0));
		buf_add(&chunk->bytes, bytes.data, bytes.size);
	}
	return checksum == part_checksum(part);
}

bool db_delete_part(struct db *db, int64_t id)
{
	db_run(db, "DELETE FROM chunks WHERE part = ?", INT(id));
	return db_run(db, "DELETE FROM parts WHERE id = ?", INT(id));
}

bool db_delete_slice(struct db *db, int64_t id)
{
	return db_run(db, "DELETE FROM slices WHERE id = ?", INT(id));
}

int db_replace(struct db *db, const struct row_ids *inputs, row_deleter *delete_input,
	       int64_t release, const struct part_list *parts, struct error *error)
{
	db_begin(db, DB_REARRANGE);
	LIST_EACH(id, inputs)
		if (!delete_input(db, *id))
			db_fail(db, -ESTALE, "another compaction came first");
	LIST_EACH(part, parts)
		add_part(db, release, part);

	int err = db_end(db, error);
	return err == -ESTALE ? 0 : err;
}

int db_delete_parts(struct db *db, enum part_kind kind, int64_t before, const _Atomic bool *stop,
		    struct error *error)
{
	for (;;) {
		AUTO_CLEAR(row_ids) struct row_ids ids = {};
		int64_t bytes = 0;
		bool is_full = false;

		db_begin(db, DB_REARRANGE);
		DB_EACH(row, db, "SELECT id, size FROM parts WHERE kind = ? AND period <= ?",
			INT(kind), INT(before - part_period_s(kind, db->layout))) {
			*LIST_ADD(&ids) = rows_int(&row, 0);
			bytes += rows_int(&row, 1);
			is_full = bytes > DELETED_BYTES_AT_ONCE ||
				  ids.count == DELETED_PARTS_AT_ONCE;
			if (is_full)
				break;
		}
		LIST_EACH(id, &ids)
			db_delete_part(db, *id);

		int err = db_end(db, error);
		if (err || !is_full || (stop && *stop))
			return err;
		db_yield();
	}
}
