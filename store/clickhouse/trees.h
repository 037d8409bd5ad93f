/* The rows of `trees`. */
#pragma once

#include "store/clickhouse/ch.h"
#include "store/parts/part.h"

struct tree_row {
	enum part_kind kind;
	uint64_t service_id, fold, release_id;
	int64_t time;
	bool is_roll_up;
	struct buf tree; /* a view */
};

/* The time that one partition of that kind covers. Step trees go long before a day is over. */
int64_t ch_tree_partition_s(const struct ch *ch, enum part_kind kind);

void ch_add_tree(const struct ch *ch, struct buf *rows, const struct tree_row *row);
void ch_insert_trees(struct ch *ch, const struct buf *rows);
/* Adds an encoded tree to `out`, or fails the work if it is damaged. */
void ch_decode_tree(struct ch *ch, struct buf tree, const struct renames *renames,
		    struct calltree *out);
