/*
 * A fold adds up some slices of one service and period. Its rows count once the period's head lists
 * it, so one that is cut short changes nothing. Of two that start from the same head, the later
 * replaces the earlier, whose slices are then pending again. So folds need no lock.
 */
#pragma once

#include "store/clickhouse/view.h"

/* The most slices in one fold. */
#define CH_FOLD_SLICES 2048

/* Folds the pending slices that start in the span, earliest first. Returns how many. */
size_t ch_fold(struct ch *ch, uint64_t service_id, struct span span,
	       const struct compaction *compaction);
/* Makes these the folds of a service's period. */
void ch_write_head(struct ch *ch, uint64_t service_id, int64_t period, uint64_t stamp,
		   const struct id_list *folds);
/* Appends the folds that it has, and returns its stamp; 0 if there is none. */
uint64_t ch_read_head(struct ch *ch, uint64_t service_id, int64_t period, struct id_list *folds);
