/* What a route's handler works with. */
#pragma once

#include <pthread.h>

#include "api/keyring.h"
#include "api/metrics.h"
#include "collector/binaries.h"
#include "collector/ingest.h"
#include "detector/alert/notifier.h"

/* A reload replaces the line and frees the former, so a reader copies under the lock. */
struct settings_in_force {
	pthread_mutex_t lock;
	const struct command_line *line;
};

/* What all threads have in common. */
struct shared {
	struct binaries *binaries;
	struct keyring *keyring;
	struct metrics *metrics;
	struct notifier *notifier;
	struct settings_in_force *settings;
};

/* What the thread that runs a handler has for itself. */
struct worker {
	const struct shared *shared;
	struct store *store;
	struct ingest *ingest; /* in LANE_WINDOWS and LANE_WRITES */
};

/* ingest_add. A sender drops what gets a 4xx, so no error of the store's looks like one. */
int worker_ingest(struct worker *worker, const struct profile *profile,
		  const struct ingest_labels *labels, struct error *error);
/* ingest_commit, likewise. Sets counts, and adds them to the metrics. */
int worker_commit(struct worker *worker, struct ingest_counts *counts, struct error *error);
