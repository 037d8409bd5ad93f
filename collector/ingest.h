/*
 * Profiles into the store, durably and exactly once. Profiles are added one by one, so a bad one
 * is refused alone, and committed together, so many share one sync.
 */
#pragma once

#include "collector/binaries.h"
#include "profile/profile.h"
#include "store/store.h"

/* The service of samples that name none, in a profile where others do. */
#define SERVICE_UNKNOWN "[unknown]"

/* What the caller knows about a profile. It outranks the profile; NULL and 0 leave it the say. */
struct ingest_labels {
	const char *service, *release, *host;
	const char *commit;
	int64_t start;	    /* Unix seconds */
	int64_t duration_s; /* one base step if the profile does not know either */
};

struct ingest_counts {
	size_t stored, duplicates; /* profiles */
	uint64_t samples;	   /* in the stored ones */
};

struct ingest;

/* Belongs to the thread that uses the store, which must outlive it. Keep it: it holds caches. */
struct ingest *ingest_new(struct store *store);
/*
 * The same for a server, which shares its binaries. Its windows are fresh, so one that is dated far
 * from the present comes from a wrong clock and is refused with -EINVAL.
 */
struct ingest *ingest_new_live(struct store *store, struct binaries *binaries);
/* Drops what was not committed. */
void ingest_free(struct ingest *ingest);
DEFINE_AUTO(ingest, struct ingest, ingest_free)

/*
 * Names the profile's frames and queues it as one window; the profile is not needed afterwards.
 * labels may be NULL. A profile without a window id is known by its content and labels.
 *
 * -EINVAL (no service, no time, a bad label) and -EFBIG (past a limit) mean that this profile will
 * never be accepted. Any other error is the store's and may pass. The queue is unharmed by either.
 */
int ingest_add(struct ingest *ingest, const struct profile *profile,
	       const struct ingest_labels *labels, struct error *error);
/* Whether enough is queued that it is time to commit. */
bool ingest_is_full(const struct ingest *ingest);
/* Stores the whole queue or nothing, and empties it either way. Adds to counts, unless NULL. */
int ingest_commit(struct ingest *ingest, struct ingest_counts *counts, struct error *error);

/* -EINVAL or -EFBIG unless text can name a `kind`: "service", "release" or "host". */
int ingest_check_label(const char *kind, const char *text, struct error *error);
