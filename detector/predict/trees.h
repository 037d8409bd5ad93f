/*
 * Decision trees whose leaves add up. They are kept in a form of our own, so that a model file is
 * checked in full by what reads it, and predicting needs no xgboost.
 */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

struct tree_node {
	uint32_t column : 31;
	uint32_t absent_goes_right : 1;
	uint32_t left; /* the right child follows it; 0 in a leaf */
	float value;   /* what is below it goes left; in a leaf, the result */
};

/* All zeros is empty. A child always comes after its parent, so every walk ends. */
struct trees {
	LIST(struct tree_node) nodes;
	LIST(uint32_t) roots;
};

/* row has every column, with NAN for an absent one. */
double trees_sum(const struct trees *trees, const float *row);
void trees_append(struct trees *trees, const struct trees *more);
void trees_clear(struct trees *trees);

void trees_write(const struct trees *trees, struct buf *out);
/* Fails the cursor if they are damaged, or ask for a column past the width. */
struct trees trees_read(struct cursor *in, uint32_t width);
