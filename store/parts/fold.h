/* Turns slices of one release into parts of every kind. */
#pragma once

#include "store/parts/part.h"
#include "store/samples.h"
#include "store/windows.h"

struct fold;

struct fold *fold_new(struct store_layout layout, const struct compaction *compaction);
void fold_free(struct fold *fold);
DEFINE_AUTO(fold, struct fold, fold_free)

/* False once the fold is full, or if a slice with this start would belong to another tile. */
bool fold_accepts(const struct fold *fold, int64_t start);
/*
 * Slices must come in order of their start. cell->host is NULL unless the host is in the panel.
 * -EBADMSG if the tree is damaged.
 */
int fold_add(struct fold *fold, const struct cell *cell, const void *tree, size_t size);
/* Hands the parts over to `out`, which is empty. */
void fold_finish(struct fold *fold, struct part_list *out);
