/* Reads samples back through the store's interface, to see that they agree with others. */
#pragma once

#include "base/idmap.h"
#include "store/samples.h"
#include "store/upkeep.h"

#define AUDIT_RESOLUTIONS (SUMS_BY_HOST + 1)

/*
 * Each digest adds up every number times a hash of where it belongs, so two are equal only if each
 * nanosecond is in the same place, however the data is split. Sums wrap. Compare with memcmp.
 */
struct audit {
	struct audit_sums {
		uint64_t cpu_ns, samples, self_ns, digest;
	} sums[AUDIT_RESOLUTIONS];
	uint64_t stacks_ns, stacks_digest;
};

/* One service in the expiry period that starts then. Adds the ids met to `functions`, if given. */
int audit_period(struct store *store, const char *service, int64_t period, struct audit *out,
		 struct idmap *functions, struct error *error);

struct period_total {
	int64_t start;
	uint64_t samples;
	uint64_t digest; /* of its cells by grain */
};

struct period_list {
	struct period_total *items;
	size_t count, capacity;
};

void period_list_clear(struct period_list *list);
/* The expiry periods in which the service has samples, oldest first. Reads only cells. */
int audit_list_periods(struct store *store, const char *service, struct period_list *out,
		       struct error *error);

/* Reports where the copies of a sum differ or a name is missing. Adds up samples and CPU. */
int audit_store(struct store *store, const struct check_visitor *visitor,
		struct store_inventory *inventory, struct error *error);
