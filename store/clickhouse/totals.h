/* The SQL that adds slices up, for a fold that keeps the result and for a read of pending ones. */
#pragma once

#include "store/clickhouse/ch.h"
#include "store/parts/part.h"

/* The columns of `cells` from series_id on. */
#define CH_CELL_COLUMNS                                                                            \
	"series_id, time_s, service, release_name, host, first_s, end_s, longest_s, host_seconds," \
	" cpu_ns, samples, truncated_ns, unnamed_ns"

#define CH_CELLS_TABLE "cells (kind, period_s, service_id, fold, " CH_CELL_COLUMNS ")"
#define CH_SUMS_TABLE                                                                      \
	"sums (kind, period_s, service_id, fold, block_s, function_id, series_id, time_s," \
	" inclusive_ns, self_ns)"

/*
 * A SELECT of the cells of one kind of tile, from the slices that meet a condition. Its columns are
 * `leading`, which are constants or service_id, and then those of CH_CELL_COLUMNS. The first two
 * of these are named `series` and `step`.
 */
const char *ch_total_cells(struct ch *ch, enum part_kind kind, const char *leading,
			   const char *slices);
/*
 * A SELECT of function_id, series, step, inclusive_ns and self_ns, from the slices of one service.
 * `only` is NULL for all functions, and otherwise not empty.
 */
const char *ch_total_sums(struct ch *ch, enum part_kind kind, const struct id_list *only,
			  const char *slices);
