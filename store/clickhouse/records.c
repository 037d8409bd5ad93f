/* Records. A removed one stays as a row without a body, since an older version may come later. */
#include "store/clickhouse/clock.h"
#include "store/clickhouse/leases.h"

static void add_record(struct buf *rows, const struct record *record, uint64_t stamp)
{
	buf_add_u8(rows, record->collection);
	ch_add_text(rows, record->id);
	buf_add_u64(rows, stamp);
	ch_add_text(rows, record->service);
	buf_add_u64(rows, (uint64_t)record->time);
	buf_add_u8(rows, record->is_open);
	buf_add_u8(rows, !record->body);
	ch_add_text(rows, record->body);
}

static uint64_t latest_stamp(struct ch *ch, const struct record *records, size_t count)
{
	AUTO_FREE uint64_t *collections = xcalloc(count, sizeof(*collections));
	AUTO_CLEAR(strtab) struct strtab services = {};
	size_t kinds = 0;

	for (size_t i = 0; i < count; i++) {
		if (!i || records[i].collection != records[i - 1].collection)
			collections[kinds++] = records[i].collection;
		strtab_add(&services, records[i].service);
	}
	return ch_get(ch, "SELECT max(stamp) FROM records WHERE %s AND %s",
		      ch_in_ids(ch, "collection", collections, kinds),
		      ch_in_texts(ch, "service", &services));
}

int ch_put_records(struct ch *ch, const struct record *records, size_t count, struct error *error)
{
	AUTO_CLEAR(buf) struct buf rows = {};

	ch_begin(ch, CH_QUICK);

	uint64_t stamp = latest_stamp(ch, records, count);
	for (size_t i = 0; i < count; i++)
		add_record(&rows, &records[i], stamp = ch_stamp(ch, stamp));
	ch_require_claims(ch);
	ch_insert(ch, 0,
		  "records (collection, id, stamp, service, time_s, is_open, is_removed, body)",
		  &rows);
	return ch_end(ch, error);
}

/* Unlike the highest stamp, the sum also changes when two writes arrive out of order. */
int ch_records_revision(struct ch *ch, enum collection collection, uint64_t *out,
			struct error *error)
{
	ch_begin(ch, CH_QUICK);

	uint64_t revision = ch_get(ch, "SELECT sum(stamp) FROM records WHERE collection = %d",
				   collection);
	int err = ch_end(ch, error);
	if (!err)
		*out = revision;
	return err;
}

/* Every version of a record meets this alike, so it can spare FINAL the other records' bodies. */
static const char *keys_of(struct ch *ch, const struct records_query *query)
{
	const char *prefix = query->id_prefix ?: "";

	/* No UTF-8 text holds the byte ff, so it bounds the ids that have a prefix. */
	return ch_format(ch, "collection = %d AND %s AND id >= %s AND id < %s", query->collection,
			 query->service ?
				 ch_format(ch, "service = %s", ch_quote(ch, query->service)) :
				 "1 = 1",
			 ch_quote(ch, prefix), ch_quote(ch, ch_format(ch, "%s\xff", prefix)));
}

int ch_scan_records(struct ch *ch, const struct records_query *query,
		    int (*visit)(void *context, const struct record *record), void *context,
		    struct error *error)
{
	int verdict = 0;

	ch_begin(ch, CH_SLOW);
	CH_EACH(row, ch, query->without_bodies ? 0 : CH_WIDE,
		"SELECT id, service, time_s, %s FROM records FINAL PREWHERE %s"
		" WHERE is_removed = 0 AND is_open >= %d"
		" AND time_s >= toInt64('%ld') AND time_s < toInt64('%ld') ORDER BY time_s, service, id",
		query->without_bodies ? "''" : "body", keys_of(ch, query), query->only_open,
		query->from, query->to) {
		struct record record = { query->collection, ch_text(&row) };

		record.service = ch_text(&row);
		record.time = ch_i64(&row);
		record.body = ch_text(&row);
		record.body = query->without_bodies ? NULL : record.body;
		verdict = row.in.failed ? 0 : visit(context, &record);
		if (verdict)
			break;
	}

	int err = ch_end(ch, error);
	return err ?: verdict;
}
