/*
 * A ring of batches. Each full batch gets a thread of its own, which is joined when the ring comes
 * round to it, so nothing is shared and nothing locked.
 */
#include "detector/dataset/row_queue.h"

#include <string.h>

#include "base/arena.h"
#include "base/thread.h"

/* Some milliseconds of work, beside which starting a thread costs nothing. */
#define BATCH_BYTES (512u << 10)
/* Writing is a third of the work and cannot be divided, so more threads would only wait. */
#define BATCHES 4

struct entry {
	struct record record;
	struct row row;
};

struct batch {
	const struct row_stages *stages;
	LIST(struct entry) entries;
	struct arena texts;
	pthread_t thread;
	bool is_started;
	int err;
	struct error error;
};

struct row_queue {
	struct row_stages stages;
	struct batch batches[BATCHES];
	size_t filling;
};

struct row_queue *row_queue_new(struct row_stages stages)
{
	struct row_queue *queue = xcalloc(1, sizeof(*queue));

	queue->stages = stages;
	return queue;
}

static void batch_wait(struct batch *batch)
{
	if (batch->is_started)
		pthread_join(batch->thread, NULL);
	batch->is_started = false;
}

static void batch_clear(struct batch *batch)
{
	batch_wait(batch);
	free(batch->entries.items);
	arena_clear(&batch->texts);
	*batch = (struct batch){};
}

void row_queue_free(struct row_queue *queue)
{
	for (size_t i = 0; i < BATCHES; i++)
		batch_clear(&queue->batches[i]);
	free(queue);
}

static void *make_rows(void *context)
{
	struct batch *batch = context;

	LIST_EACH(entry, &batch->entries) {
		entry->row.arena = &batch->texts;
		batch->err = batch->stages->make(batch->stages->context, &entry->record,
						 &entry->row, &batch->error);
		row_detach(&entry->row);
		if (batch->err)
			break;
	}
	return NULL;
}

static int take_rows(struct batch *batch, struct error *error)
{
	batch_wait(batch);

	int err = batch->err ? error_set(error, batch->err, "%s", batch->error.text) : 0;
	LIST_EACH(entry, &batch->entries)
		if (!err)
			err = batch->stages->take(batch->stages->context, &entry->row, error);
	batch_clear(batch);
	return err;
}

/* Starts the batch that was being filled, and empties the oldest to be filled next. */
static int advance(struct row_queue *queue, struct error *error)
{
	struct batch *batch = &queue->batches[queue->filling];

	batch->stages = &queue->stages;
	batch->is_started = batch->entries.count > 0;
	if (batch->is_started)
		batch->thread = thread_start("export", make_rows, batch);
	queue->filling = (queue->filling + 1) % BATCHES;
	return take_rows(&queue->batches[queue->filling], error);
}

int row_queue_add(struct row_queue *queue, const struct record *record, struct error *error)
{
	struct batch *batch = &queue->batches[queue->filling];

	LIST_ADD(&batch->entries)->record =
		(struct record){ record->collection, arena_copy_text(&batch->texts, record->id),
				 arena_copy_text(&batch->texts, record->service), record->time,
				 arena_copy_text(&batch->texts, record->body) };
	return batch->texts.total_bytes < BATCH_BYTES ? 0 : advance(queue, error);
}

int row_queue_drain(struct row_queue *queue, struct error *error)
{
	int err = 0;

	for (size_t i = 0; !err && i < BATCHES; i++)
		err = advance(queue, error);
	return err;
}
