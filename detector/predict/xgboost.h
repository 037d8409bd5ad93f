/*
 * Grows trees with libxgboost, which is loaded when training starts. Each call keeps to the thread
 * that makes it, so its sums are made in one order and its result never depends on the machine's
 * CPUs; callers make several calls at once.
 */
#pragma once

#include "detector/predict/trees.h"
#include "detector/predict/vocabulary.h"

/* All zeros is empty. */
struct matrix {
	struct sparse_rows cells;
	LIST(uint64_t) row_ends; /* in cells, after a first entry of 0 */
	LIST(float) labels;
	LIST(float) weights;
};

void matrix_add(struct matrix *matrix, const struct vocabulary *vocabulary,
		const struct example *example, double weight);
void matrix_clear(struct matrix *matrix);

struct xgboost_parameter {
	const char *name, *value;
};

struct growth {
	const struct xgboost_parameter *parameters; /* ends with {} */
	unsigned rounds;
	uint32_t width;
	uint32_t seed;
};

/* What a split on a column gained. */
struct split_gain {
	uint32_t column;
	float gain;
};

/* All zeros is empty. */
struct grown {
	struct trees trees;
	LIST(struct split_gain) gains;
};

/* Must succeed before the first xgboost_grow. -ENOPKG, saying what to install. */
int xgboost_load(struct error *error);
/* The leaves are margins: they start from a score of one half. */
int xgboost_grow(const struct matrix *matrix, const struct growth *growth, struct grown *out,
		 struct error *error);
void grown_clear(struct grown *grown);
