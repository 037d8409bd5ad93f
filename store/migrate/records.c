/* Makes the store's records those of the folder, by writing what differs. */
#include "store/migrate/copier.h"

#define RECORDS_AT_ONCE 8192

/* What the store has of one collection. */
struct stock {
	struct strtab ids, texts;
	LIST(uint64_t)
	digests; /* by the ids' numbers less one; 0 once the folder's has been seen */
	LIST(const char *) services; /* likewise */
};

struct record_batch {
	struct store *target;
	LIST(struct record) records;
	struct strtab texts;
	size_t written;
};

static uint64_t digest_of(const struct record *record)
{
	return hash_text(record->body, hash_text(record->service, (uint64_t)record->time)) | 1;
}

static int add_to_stock(void *context, const struct record *record)
{
	struct stock *stock = context;

	if (strtab_add(&stock->ids, record->id) <= stock->digests.count)
		return 0;
	*LIST_ADD(&stock->digests) = digest_of(record);
	*LIST_ADD(&stock->services) = strtab_keep(&stock->texts, record->service);
	return 0;
}

static void send_batch(struct record_batch *batch)
{
	if (batch->records.count)
		store_put_records(batch->target, batch->records.items, batch->records.count, NULL);
	batch->written += batch->records.count;
	batch->records.count = 0;
	strtab_clear(&batch->texts);
}

static void add_to_batch(struct record_batch *batch, struct record record)
{
	record.id = strtab_keep(&batch->texts, record.id);
	record.service = strtab_keep(&batch->texts, record.service);
	record.body = record.body ? strtab_keep(&batch->texts, record.body) : NULL;
	*LIST_ADD(&batch->records) = record;
	if (batch->records.count == RECORDS_AT_ONCE)
		send_batch(batch);
}

/* Returns how many records it had to write. */
static size_t reconcile(struct copier *copier, enum collection collection)
{
	struct records_query all = { collection, .from = INT64_MIN, .to = INT64_MAX };
	struct record_batch batch = { copier->target };
	struct stock stock = {};

	store_scan_records(copier->target, &all, add_to_stock, &stock, NULL);
	DB_EACH(row, copier->db,
		"SELECT id, service, time, body, is_open FROM records WHERE collection = ?",
		INT(collection)) {
		struct record record = { collection,	    rows_text(&row, 0), rows_text(&row, 1),
					 rows_int(&row, 2), rows_text(&row, 3), rows_int(&row, 4) };
		size_t at = strtab_add(&stock.ids, record.id) - 1;

		if (at >= stock.digests.count || stock.digests.items[at] != digest_of(&record))
			add_to_batch(&batch, record);
		if (at < stock.digests.count)
			stock.digests.items[at] = 0;
	}
	for (size_t at = 0; !copier->db->err && at < stock.digests.count; at++)
		if (stock.digests.items[at])
			add_to_batch(&batch,
				     (struct record){ collection, stock.ids.strings.items[at],
						      stock.services.items[at] });
	send_batch(&batch);
	free(batch.records.items);
	free(stock.digests.items);
	free(stock.services.items);
	strtab_clear(&stock.ids);
	strtab_clear(&stock.texts);
	return batch.written;
}

/* The second round reads back what the first has written. */
uint64_t copy_records(struct copier *copier)
{
	DB_EACH(row, copier->db, "SELECT collection FROM collections") {
		enum collection collection = (enum collection)rows_int(&row, 0);
		size_t written = reconcile(copier, collection);

		if (written && reconcile(copier, collection))
			ch_fail(copier->ch, -EUCLEAN,
				"records read back differently. Run this again");
	}
	return (uint64_t)db_get(copier->db, "SELECT count(*) FROM records");
}
