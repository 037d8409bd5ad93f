/* How much CPU whole services use, and which of their releases ran when. */
#pragma once

#include "collector/query.h"

/* Cores are a mean over the fleet's time, so that they add up; hosts over the service's own. */
struct service_usage {
	const struct service *service;
	double gcpu, cores, hosts;
};

/* All zeros is empty. */
struct fleet_usage {
	struct service_list services;
	LIST(struct service_usage) usages; /* of every service, the costliest first */
};

/* The selection's service and release must be NULL. */
int query_fleet_usage(struct store *store, const struct selection *selection,
		      struct fleet_usage *out, struct error *error);
void fleet_usage_clear(struct fleet_usage *usage);

struct release_usage {
	int64_t time; /* the start of its step */
	const char *release;
	double cores, hosts;
};

/* All zeros is empty. */
struct rollout {
	int64_t step_s;
	LIST(struct release_usage) points; /* by time and release */
	struct strtab texts;
};

/*
 * One service's releases, in steps of a round length that makes at most about max_steps of them and
 * that query_series accepts.
 */
int query_rollout(struct store *store, const struct selection *selection, size_t max_steps,
		  struct rollout *out, struct error *error);
void rollout_clear(struct rollout *rollout);
