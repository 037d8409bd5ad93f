/*
 * What a read sees, fixed at one moment so that its statements agree with each other.
 *
 * The samples are the rows of the committed folds, plus the slices that none of those holds: the
 * pending ones. Folds and slices that are old enough to have arrived for good are told by their
 * stamps, and the younger ones that were there at that moment are listed.
 */
#pragma once

#include "store/clickhouse/facts.h"
#include "store/plan.h"

struct horizon {
	uint64_t before;
	struct id_list since;
};

struct ch_view {
	int64_t time;
	unsigned snapshots; /* that hold it */
	struct horizon folds, pieces;
	struct id_list grains; /* in which there are slices */
	struct facts marks;
	struct detail_marks detail;
	struct fact all_since;
};

/* The snapshot's view, or else a new one. It lasts until the next call; also sets ch->renames. */
const struct ch_view *ch_view_take(struct ch *ch);
void ch_view_drop(struct ch *ch);

/* A part of the samples. */
struct scope {
	const char *services; /* a condition on service_id */
	struct span span;
};

struct scope ch_scope(struct ch *ch, const char *service, struct span span);

/* Conditions. This one is on the `fold` of rows that belong to the period in that column. */
const char *ch_view_committed(struct ch *ch, struct scope scope, const char *time_column);
/* On slices, of which `folds`, a condition on a `fold`, says which are held; NULL if none can be.
 */
const char *ch_view_unfolded(struct ch *ch, struct scope scope, const char *folds);
/* The same with the committed folds. */
const char *ch_view_pending(struct ch *ch, struct scope scope);
/* Whether the row is not past retention. */
const char *ch_view_kept(struct ch *ch, const char *time_column, const char *stamp_column);
