/* Decides which service and release each group of a profile's samples belongs to. */
#pragma once

#include "collector/ingest.h"
#include "store/windows.h"

/* All zeros but the store is ready for use. */
struct identities {
	struct store *store;
	struct strtab texts;   /* what slices point to */
	struct idmap services; /* hashes of the names that are stored or queued */
	int64_t services_read_ns, warned_ns;
};

void identities_clear(struct identities *identities);

/*
 * Adds an empty slice to the window for each release, and says where each group's samples go.
 *
 * One process's bad label must not silence its host: a group that cannot be accepted counts as
 * SERVICE_UNKNOWN if any other can. Otherwise the errors are those of ingest_add.
 */
int identities_assign(struct identities *identities, const struct profile *profile,
		      const struct ingest_labels *labels, struct window *window,
		      uint32_t *slice_of_group, struct error *error);
