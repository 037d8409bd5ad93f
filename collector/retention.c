#include "collector/retention.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "schema/limits.h"
#include "store/upkeep.h"

/* The detector compares up to a week by host, so this much detail outranks any roll-up. */
#define VALUED_DETAIL_S (8 * DAY_S)
#define PERIOD_TREE_NODES 65536
/* Ten times its usual size. */
#define LONG_LOG_BYTES (UINT64_C(1) << 30)

#define FIELD(name) offsetof(struct retention_options, name)
const struct setting retention_settings[] = {
	{ "keep", parse_seconds, FIELD(keep_s), "400d", "how long samples are kept; 0 for ever" },
	{ "keep-detail", parse_seconds, FIELD(keep_detail_s), "30d",
	  "how long they are kept by step and by host; 0 as long as the rest" },
	{ "max-size", parse_bytes, FIELD(max_bytes), "0",
	  "delete the oldest samples to stay below this size; 0 for no limit" },
	{},
};

/* Moves one horizon past the oldest period that it has left. False if only the newest is left. */
static bool tighten(struct expiry *expiry, const struct store_usage *usage, int64_t present,
		    int64_t period_s)
{
	int64_t next_detail = timestamp_floor(MAX(usage->oldest_detail, expiry->detail_before),
					      period_s) +
			      period_s;
	int64_t next_all = timestamp_floor(MAX(usage->oldest, expiry->all_before), period_s) +
			   period_s;

	if (usage->oldest_detail && next_detail <= present - VALUED_DETAIL_S)
		expiry->detail_before = next_detail;
	else if (usage->oldest && next_all < present)
		expiry->all_before = next_all;
	else
		return false;
	return true;
}

int retention_apply(struct store *store, const struct retention_options *options, int64_t now,
		    const _Atomic bool *stop, struct error *error)
{
	struct store_usage usage;

	int err = store_usage(store, &usage, error);
	if (err)
		return err;
	if (usage.log_bytes > LONG_LOG_BYTES)
		log_warn("the write-ahead log takes %" PRIu64 " MiB, and grows while an export, "
			 "backup or check is reading; look for one that is stuck",
			 usage.log_bytes >> 20);

	int64_t present = MIN(now, usage.newest);
	struct expiry expiry = {
		.detail_before = options->keep_detail_s ? present - options->keep_detail_s : 0,
		.all_before = options->keep_s ? present - options->keep_s : 0,
		.live_ids_before = present - LIMIT_WINDOW_AGE_S - DAY_S,
		.period_tree_nodes = PERIOD_TREE_NODES,
		.stop = stop,
	};
	do {
		err = store_expire(store, &expiry, error);
		if (!err)
			err = store_usage(store, &usage, error);
		if (err || (stop && *stop) || !options->max_bytes ||
		    usage.used_bytes <= options->max_bytes)
			return err;
	} while (tighten(&expiry, &usage, present, store_expiry_period_s(store)));
	log_warn("the data takes %" PRIu64 " MiB, over --max-size, and only the newest samples, "
		 "symbols and findings are left; raise the limit",
		 usage.used_bytes >> 20);
	return 0;
}
