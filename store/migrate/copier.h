/* What the steps of a migration share. Each runs inside a read of the folder and a ch_begin. */
#pragma once

#include "store/clickhouse/facts.h"
#include "store/sqlite/tables.h"

/* Rows are sent in inserts of about this size. */
#define COPY_BYTES (32u << 20)

struct copier {
	struct store *source, *target;
	struct db *db;
	struct ch *ch;
};

/* catalog.c */
void copy_window_ids(struct copier *copier);
void copy_marks(struct copier *copier);
void copy_catalog(struct copier *copier);
void copy_functions(struct copier *copier);
void copy_symbols(struct copier *copier);

/* samples.c: makes the period one fold, in the place of whatever it had, and verifies it. */
void copy_period(struct copier *copier, const char *service, int64_t period);

/* records.c: returns how many the folder has. */
uint64_t copy_records(struct copier *copier);
