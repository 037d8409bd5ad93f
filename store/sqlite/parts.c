#include "store/sqlite/tables.h"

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

static void add_part(struct store *store, int64_t release, const struct part *part)
{
	size_t size = part->head.size;

	LIST_EACH(chunk, &part->chunks)
		size += chunk->bytes.size;
	db_run(store,
	       "INSERT INTO parts (kind, release, period, size, head) VALUES (?, ?, ?, ?, ?)",
	       INT(part->kind), INT(release), INT(part->period), INT(size),
	       BLOB(part->head.data, part->head.size));

	int64_t id = sqlite3_last_insert_rowid(store->db);
	LIST_EACH(chunk, &part->chunks)
		db_run(store, "INSERT INTO chunks VALUES (?, ?, ?)", INT(id),
		       INT(db_chunk_key(chunk->first_function)),
		       BLOB(chunk->bytes.data, chunk->bytes.size));
	db_run(store,
	       "INSERT OR IGNORE INTO unmerged SELECT release, kind, period FROM parts"
	       " WHERE release = ? AND kind = ? AND period = ? AND id != ? LIMIT 1",
	       INT(release), INT(part->kind), INT(part->period), INT(id));
}

void db_add_parts(struct store *store, int64_t release, const struct part_list *parts)
{
	LIST_EACH(part, parts)
		add_part(store, release, part);
}

void db_load_part(struct store *store, int64_t id, struct part_list *out)
{
	struct part *part = LIST_ADD(out);

	DB_EACH(row, store, "SELECT kind, period, head FROM parts WHERE id = ?", INT(id)) {
		struct buf head = rows_bytes(&row, 2);

		part->kind = (enum part_kind)rows_int(&row, 0);
		part->period = rows_int(&row, 1);
		buf_add(&part->head, head.data, head.size);
	}
	DB_EACH(row, store,
		"SELECT first_function, bytes FROM chunks WHERE part = ? ORDER BY first_function",
		INT(id)) {
		struct chunk *chunk = LIST_ADD(&part->chunks);
		struct buf bytes = rows_bytes(&row, 1);

		chunk->first_function = (uint64_t)db_chunk_key((uint64_t)rows_int(&row, 0));
		buf_add(&chunk->bytes, bytes.data, bytes.size);
	}
}

bool db_delete_part(struct store *store, int64_t id)
{
	db_run(store, "DELETE FROM chunks WHERE part = ?", INT(id));
	return db_run(store, "DELETE FROM parts WHERE id = ?", INT(id));
}
