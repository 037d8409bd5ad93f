/* The fleet's state of reporting: who sends, and whether what they send can name a commit. */
#pragma once

#include "store/catalog.h"

/* Each is a bit in `problems`. The worst come first. */
enum problem {
	PROBLEM_HOST_SILENT,
	PROBLEM_CLOCK_AHEAD,
	PROBLEM_SAMPLES_LOST,
	PROBLEM_NO_NODE_FLAGS,
	PROBLEM_NO_JVM_FLAGS,
	PROBLEM_NO_SYMBOLS,
	PROBLEM_TRUNCATED,
	PROBLEM_NO_RELEASE,
	PROBLEM_NO_COMMIT,
	PROBLEM_NO_REPOSITORY,
	PROBLEM_COUNT
};

struct host_status {
	const struct host *host;
	double lost_share; /* of its latest windows' samples */
	unsigned problems;
};

struct stack_sums {
	double cpu_ns, samples, truncated_ns, unnamed_ns; /* as in struct cell */
};

struct service_status {
	const struct service *service;
	bool is_silent;
	struct stack_sums sums; /* of its latest hour */
	double cores;
	/* The busiest release of its latest minutes, as in struct release. Each may be NULL. */
	const char *release, *commit, *source;
	bool has_repo;
	const char *unnamed_module; /* with PROBLEM_NO_SYMBOLS, where most of that CPU went */
	unsigned problems;
};

/* It covers the hosts and services that were seen within a day of the newest data. */
struct status {
	int64_t last_seen;		      /* 0 if there is no data */
	LIST(struct host_status) hosts;	      /* those with problems first */
	LIST(struct service_status) services; /* the most cores first */
	struct stack_sums sums;		      /* of those services */

	struct host_list host_list;
	struct service_list service_list;
	struct strtab texts;
};

/* service may be NULL for all; hosts are always the fleet's. Clear out even after an error. */
int status_read(struct store *store, const char *service, int64_t now, struct status *out,
		struct error *error);
void status_clear(struct status *status);

/* A host or service reports if its latest window ended at this time or later. */
int64_t status_reporting_since(const struct store *store, int64_t now);
/* One that has been silent for this long is taken to be retired. */
#define STATUS_RETIRED_S 86400
