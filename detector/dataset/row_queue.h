/* Makes rows from records on several threads, and hands them over in order, in bounded memory. */
#pragma once

#include "detector/dataset/row.h"

struct row_stages {
	/* Fills an empty row. Runs on other threads, beside other calls of both stages. */
	int (*make)(const void *context, const struct record *record, struct row *row,
		    struct error *error);
	/* Runs on the caller's thread. */
	int (*take)(void *context, struct row *row, struct error *error);
	void *context;
};

struct row_queue;

struct row_queue *row_queue_new(struct row_stages stages);
/* Waits for its threads, and drops the rows that were not taken. */
void row_queue_free(struct row_queue *queue);
DEFINE_AUTO(row_queue, struct row_queue, row_queue_free)

/* Both return the first failure of either stage, after which only row_queue_free may follow. */
int row_queue_add(struct row_queue *queue, const struct record *record, struct error *error);
int row_queue_drain(struct row_queue *queue, struct error *error);
