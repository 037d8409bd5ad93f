/* Turns the stored bytes of one query into what its visitor expects. */
#pragma once

#include "profile/calltree_codec.h"
#include "store/parts/tile.h"
#include "store/renames.h"

struct scan {
	const struct sums_visitor *visitor;
	const struct renames *renames;
	bool by_host, has_filter;
	struct id_list wanted;	       /* the stored ids that the filter asks for, ascending */
	const char *service, *release; /* of what comes next; set by the back end */

	struct flat_tree tree;
	struct tile_head head;
	struct tile_reader *reader;
	struct renamed_batch batch;
};

void scan_init(struct scan *scan, const struct sums_query *query,
	       const struct sums_visitor *visitor, const struct renames *renames);
void scan_clear(struct scan *scan);

/* Each of these returns -EBADMSG if the bytes are damaged. */

/* tree is not read if the visitor wants only cells. */
int scan_slice(struct scan *scan, struct cell cell, struct buf tree);

/*
 * Delivers the cells that start in [from, to). If it returns 1, the tile's rows are wanted: pass
 * its chunks, or those that may hold a wanted id, each once, and then end the tile.
 */
int scan_begin_tile(struct scan *scan, struct buf head, int64_t from, int64_t to);
int scan_chunk(struct scan *scan, struct buf chunk);
void scan_end_tile(struct scan *scan);

/* Adds an encoded tree to `out`, under the names that its functions have now. */
int scan_tree(struct flat_tree *scratch, struct buf tree, const struct renames *renames,
	      struct calltree *out);
