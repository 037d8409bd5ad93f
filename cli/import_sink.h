/* Where `stackshift import` puts profiles: a store, in batches, or a collector, one by one. */
#pragma once

#include "cli/target.h"
#include "collector/ingest.h"

/* Starts with only its target set. */
struct import_sink {
	struct target *target;
	struct ingest_counts counts; /* of what is durable */
	struct ingest *ingest;
	size_t compacted; /* counts.stored at the last compaction */
};

/* Does nothing if it is open. */
int import_sink_open(struct import_sink *sink, struct error *error);
void import_sink_clear(struct import_sink *sink);

/* As ingest_add: -EINVAL and -EFBIG are the profile's fault. */
int import_sink_add(struct import_sink *sink, const struct profile *profile,
		    const struct ingest_labels *labels, struct error *error);
/* Commits and compacts if enough has gathered, or if nothing more will come. */
int import_sink_flush(struct import_sink *sink, bool is_last, struct error *error);
