/*
 * Turns an example into a row of numbered columns. All that it knows comes from the training part:
 * which terms get a column, and the statistics for the words' Okapi BM25 weights.
 */
#pragma once

#include "base/cursor.h"
#include "detector/predict/parts.h"

/* Each kind of category has one more column, after the others, for all its rare values. */
#define POOL_COUNT (SOURCE_COUNT - FIRST_CATEGORY)

struct vocabulary_column {
	uint32_t name;
	float rarity; /* of a word: its inverse document frequency; 0 for any other term */
};

struct vocabulary {
	uint32_t sources; /* a bit for each enum term_source that it sees */
	float mean_words; /* of an example */
	LIST(struct vocabulary_column) columns;
	struct idmap column_of_name;
};

/* The columns that are not absent, in no order. All zeros is empty. */
struct sparse_rows {
	LIST(uint32_t) columns;
	LIST(float) values;
};

struct vocabulary vocabulary_learn(const struct part *train, uint32_t sources,
				   const struct strtab *names);
void vocabulary_clear(struct vocabulary *vocabulary);
/* Appends one row. */
void vocabulary_encode(const struct vocabulary *vocabulary, const struct example *example,
		       struct sparse_rows *out);
void sparse_rows_clear(struct sparse_rows *rows);

static inline uint32_t vocabulary_width(const struct vocabulary *vocabulary)
{
	return (uint32_t)vocabulary->columns.count + POOL_COUNT;
}

const char *vocabulary_column_name(const struct vocabulary *vocabulary, uint32_t column,
				   const struct strtab *names);

void vocabulary_write(const struct vocabulary *vocabulary, const struct strtab *names,
		      struct buf *out);
/* Fails the cursor if it is damaged. */
struct vocabulary vocabulary_read(struct cursor *in, struct strtab *names);
