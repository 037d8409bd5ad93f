/* The way in for samples. collector/ingest.h makes these from profiles. */
#pragma once

#include "base/buf.h"
#include "store/catalog.h"

/* The part of a window that belongs to one release of one service. */
struct slice {
	const char *service, *release;
	const char *source; /* what answered for the service and release; may be "" */
	const char *commit; /* recorded if the release has none; may be "" */
	uint64_t cpu_ns;    /* of the whole tree */
	uint64_t samples, truncated_ns, unnamed_ns; /* as in struct cell */
	struct buf tree;			    /* from calltree_encode */
	LIST(uint64_t) new_functions; /* for store_find_services; once for a service is enough */
};

struct window {
	struct hash128 id;
	const char *host;
	int64_t start, end;
	struct sample_losses losses;
	LIST(struct slice) slices;
	LIST(const char *) build_ids; /* whose symbols are still in use; once a day is enough */
	bool is_live;	   /* sent to a server, so it cannot come again after LIMIT_WINDOW_AGE_S */
	bool is_duplicate; /* set by store_append */
};

/*
 * Adds the windows and the functions that they mention. A window whose id and start
 * are known already, also from this same call, is marked and left out. -ENOSPC leaves room on the
 * disk for compaction, retention and the detector.
 */
int store_append(struct store *store, struct window *windows, size_t count,
		 const struct function_list *functions, struct error *error);

struct compaction {
	int64_t now;		   /* a period that ended well before this gets its final form */
	int64_t step_stacks_since; /* older stacks are kept only by the grain */
	/*
	 * A release's slices may wait while they are fewer than this and none starts before then.
	 * ClickHouse waits for the end of their grain instead. With 0, none waits.
	 */
	size_t batch_slices;
	int64_t overdue_before;
	size_t step_tree_nodes, grain_tree_nodes; /* bounds on one stored call tree */
	const _Atomic bool *stop;		  /* may be NULL; ends the work early */
};

/*
 * Brings what was appended before the call into the form that is small and quick to read, in many
 * short transactions. No sum changes. Safe beside readers, writers and another compaction.
 */
int store_compact(struct store *store, const struct compaction *compaction, struct error *error);
