/*
 * Which of a service's hosts have their sums kept apart, so that each can be compared with itself.
 *
 * While at most LIMIT_PANEL_HOSTS report at a time, all of them do. In a larger fleet a host keeps
 * its seat until it falls silent, except that the first hosts of each release are always seated.
 */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "schema/limits.h"

/* The hosts of a release that get a seat in any case. */
#define PANEL_CANARIES_PER_RELEASE 8

struct panel_seat {
	uint64_t host; /* a hash of its name */
	int64_t first_seen, last_seen;
	int64_t canary_of; /* the latest release that it was among the first to run; 0 for none */
};

/* All zeros is empty. */
struct panel {
	struct panel_seat seats[LIMIT_PANEL_HOSTS];
	size_t count;
	int64_t crowded_until; /* a while after a host was last turned away */
};

/* A host's window of one release. */
struct panel_visit {
	const char *host;
	int64_t start, end;
	int64_t release; /* positive, and higher for a release that became known later */
};

/* Whether the window belongs to the panel. `canaries` is the release's count of them, from 0. */
bool panel_admit(struct panel *panel, const struct panel_visit *visit, int64_t *canaries);

void panel_encode(const struct panel *panel, struct buf *out);
/* Missing or damaged bytes give an empty panel, which fills again by itself. */
void panel_decode(struct panel *panel, const void *data, size_t size);
