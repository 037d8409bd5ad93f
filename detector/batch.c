#include "detector/batch.h"

struct record *batch_put(struct batch *batch, const char *id, int64_t time, char *body)
{
	*LIST_ADD(&batch->records) = (struct record){ batch->collection,
						      strtab_keep(&batch->ids, id), batch->service,
						      time, body };
	return &batch->records.items[batch->records.count - 1];
}

int batch_write(const struct batch *batch, struct store *store, struct error *error)
{
	return batch->records.count ?
		       store_put_records(store, batch->records.items, batch->records.count, error) :
		       0;
}

void batch_clear(struct batch *batch)
{
	LIST_EACH(record, &batch->records)
		free((char *)record->body);
	free(batch->records.items);
	strtab_clear(&batch->ids);
}
