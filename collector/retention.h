/* What a running collector deletes, and when. Nothing else deletes samples. */
#pragma once

#include "base/settings.h"
#include "store/store.h"

/* How often a running collector should apply its retention. */
#define RETENTION_INTERVAL_S 300

/* Zero is no limit. */
struct retention_options {
	int64_t keep_s, keep_detail_s;
	uint64_t max_bytes;
};

/* --keep, --keep-detail and --max-size. */
extern const struct setting retention_settings[];

/*
 * Ages count from the newest data, if that is older than `now`, so that neither a clock that jumps
 * nor a long pause empties the store. `stop` may be NULL; once true, it ends the work early.
 */
int retention_apply(struct store *store, const struct retention_options *options, int64_t now,
		    const _Atomic bool *stop, struct error *error);
