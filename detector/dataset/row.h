/* A stored tuple as a row of the data set. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "detector/dataset/label.h"
#include "schema/columns.h"
#include "store/records.h"

/* Starts as zeros but for the arena. The values point into the rest, and into the record. */
struct row {
	struct value values[TUPLE_COLUMN_COUNT];
	struct verdict verdict;

	struct arena *arena;
	json_t *tuple;
	struct buf diff;
};

/*
 * Fills all but the diff, feedback and split. -EPROTONOSUPPORT if a later stackshift wrote the
 * tuple, -EUCLEAN if it is damaged.
 */
int row_read(struct row *row, const struct record *record, const struct label_options *options,
	     struct error *error);
/* Apart, since it costs as much as the rest and most requests leave rows out. */
void row_add_diff(struct row *row, unsigned context_lines);
/*
 * Moves what the values point to into the arena, and frees the rest. Every row that was read needs
 * it, also after a failure. A tuple's hundred allocations are cheapest to free on their own thread.
 */
void row_detach(struct row *row);
