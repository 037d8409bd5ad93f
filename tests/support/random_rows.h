/* Tables of awkward values, for the tests of base/rows/. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/rng.h"
#include "base/rows/writer.h"

struct random_rows {
	struct row_layout layout; /* each type, both required and not */
	struct value *values;	  /* row by row */
	size_t count;
	struct arena arena;
};

/* Seed 0 has no rows. Every tenth seed has enough to fill several Parquet pages. */
struct random_rows random_rows_new(uint64_t seed, enum row_format format);
void random_rows_clear(struct random_rows *rows);
struct buf random_rows_written(const struct random_rows *rows);

/* Not always UTF-8. */
const char *random_text(struct rng *rng, size_t max_pieces, struct arena *arena);
/* Finite. */
double random_number(struct rng *rng);
/* The file that the rows make. */
struct buf rows_written(const struct row_layout *layout, const struct value *values, size_t count,
			struct row_totals *totals);
