/* The CPU time of all services together, which turns a service's shares into GCPU. */
#pragma once

#include "detector/history/calendar.h"

/* Reads each stretch of time once. All zeros but for the store is ready for use. */
struct fleet {
	struct store *store;
	LIST(double *) blocks; /* CPU seconds by grain */
	struct idmap block_index;
};

void fleet_clear(struct fleet *fleet);

/* What a service's shares over some time are multiplied by. */
struct service_size {
	double of_fleet; /* to give GCPU */
	double cores;
};

/* Both are NAN if the service reported nothing then. */
int fleet_size_of(struct fleet *fleet, const struct calendar *calendar, int64_t from, int64_t to,
		  struct service_size *out, struct error *error);
