/* Address tables. */
#include "base/timestamp.h"
#include "store/clickhouse/builds.h"

/* 18.16 merges 8,192 rows at a time, whatever their size. */
#define PIECE_BYTES 32768

struct stored_table {
	uint32_t quality;
	uint64_t stamp, size;
};

/* A table whose insert was cut short does not count. */
static struct stored_table find_best(struct ch *ch, const char *build_id)
{
	struct stored_table best = {};

	CH_EACH(row, ch, 0,
		"SELECT quality, stamp, total_bytes FROM symbols WHERE build_id = %s"
		" GROUP BY quality, stamp, total_bytes HAVING uniqExact(number) * %d > total_bytes"
		" ORDER BY quality DESC, stamp LIMIT 1",
		ch_quote(ch, build_id), PIECE_BYTES) {
		best.quality = ch_u32(&row);
		best.stamp = ch_u64(&row);
		best.size = ch_u64(&row);
	}
	return best;
}

static void write_table(struct ch *ch, const char *build_id, uint32_t quality, const uint8_t *table,
			size_t size)
{
	AUTO_CLEAR(buf) struct buf rows = {};
	uint64_t stamp = ch_stamp(ch, 0);

	for (size_t at = 0; at <= size; at += PIECE_BYTES) {
		ch_add_text(&rows, build_id);
		buf_add_u32(&rows, quality);
		buf_add_u64(&rows, stamp);
		buf_add_u32(&rows, (uint32_t)(at / PIECE_BYTES));
		buf_add_u64(&rows, size);
		ch_add_bytes(&rows, table + at, MIN(size - at, PIECE_BYTES));
	}
	ch_insert(ch, 0, "symbols (build_id, quality, stamp, number, total_bytes, bytes)", &rows);
}

int ch_put_symbols(struct ch *ch, const char *build_id, uint32_t quality, const void *table,
		   size_t size, bool *stored, struct error *error)
{
	ch_begin(ch, CH_SLOW);
	facts_write_one(ch, (struct fact){ FACT_BUILD_USE, build_id,
					   .version = timestamp_floor(ch_now_s(ch), DAY_S) });

	bool is_better = find_best(ch, build_id).quality < quality;
	if (is_better)
		write_table(ch, build_id, quality, table, size);
	/* Also if it is not: an earlier attempt may have ended just before this. */
	facts_write_one(ch, ch_build_news(ch, build_id));

	int err = ch_end(ch, error);
	if (!err && stored)
		*stored = is_better;
	return err;
}

static uint32_t read_table(struct ch *ch, const char *build_id, struct buf *table)
{
	struct stored_table best = find_best(ch, build_id);
	size_t size = 0;

	if (!table || !best.quality)
		return best.quality;
	CH_EACH(row, ch, CH_WIDE,
		"SELECT bytes FROM symbols WHERE build_id = %s AND quality = %u AND stamp = %lu"
		" ORDER BY number LIMIT 1 BY number",
		ch_quote(ch, build_id), best.quality, best.stamp) {
		struct buf piece = ch_bytes(&row);

		buf_add(table, piece.data, piece.size);
		size += piece.size;
	}
	if (size != best.size)
		ch_fail(ch, -EIO, "the symbols of %s went while they were read", build_id);
	return best.quality;
}

int ch_get_symbols(struct ch *ch, const char *build_id, uint32_t *quality, struct buf *table,
		   struct error *error)
{
	ch_begin(ch, CH_QUICK);

	struct known_build *build = ch_recall_build(ch, build_id);
	if (table || !build->has_quality) {
		build->quality = read_table(ch, build_id, table);
		build->has_quality = !ch->err;
	}
	*quality = build->quality;
	return ch_end(ch, error);
}
