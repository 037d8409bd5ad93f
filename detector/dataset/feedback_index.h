/*
 * Which rows of the data set people's feedback is about: those of the regression's release for its
 * function, for the functions that moved with it, and for the one whose edit is blamed.
 */
#pragma once

#include "detector/dataset/row.h"

struct feedback_index;

int feedback_index_new(struct store *store, struct feedback_index **out, struct error *error);
void feedback_index_free(struct feedback_index *index);
DEFINE_AUTO(feedback_index, struct feedback_index, feedback_index_free)

/* Fills the row's feedback and feedback_at. Any number of threads may do so at once. */
void feedback_index_apply(const struct feedback_index *index, struct row *row);
