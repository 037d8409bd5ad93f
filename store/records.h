/* The detector's results and what came of them: JSON documents that outlive the samples. */
#pragma once

#include "store/store.h"

/* These values are stored. */
enum collection {
	COLLECTION_FINDINGS = 1,
	COLLECTION_TUPLES = 2,
	COLLECTION_PROGRESS = 3,      /* how far the detector has come with each service */
	COLLECTION_FEEDBACK = 4,      /* what people have said of each finding */
	COLLECTION_OUTBOX = 5,	      /* what each route has been told of each finding */
	COLLECTION_CONFIRMATIONS = 6, /* the commit that a bisection found for a finding */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which it is read. */
struct record {
	enum collection collection;
	const char *id;	     /* unique in its collection */
	const char *service; /* always the same for one id, also when it is removed */
	int64_t time;
	const char *body; /* NULL removes the record */
	bool is_open;	  /* one of the few that need attention: an open regression */
};

/* Adds or replaces them all, or none. */
int store_put_records(struct store *store, const struct record *records, size_t count,
		      struct error *error);

/* Differs from any earlier value once the collection has changed. Cheap enough to poll. */
int store_records_revision(struct store *store, enum collection collection, uint64_t *out,
			   struct error *error);

struct records_query {
	enum collection collection;
	const char *service;   /* NULL for all */
	const char *id_prefix; /* NULL for all */
	int64_t from, to;      /* [from, to) */
	bool without_bodies;   /* each body is then NULL, and the scan much cheaper */
	bool only_open;	       /* costs only as much as there are such records */
};

/*
 * Streams the records ordered by time, service and id, from one moment's state. A visit that
 * returns non-zero ends the scan with that value. It may read from the store, but not write. It is
 * not told is_open.
 */
int store_scan_records(struct store *store, const struct records_query *query,
		       int (*visit)(void *context, const struct record *record), void *context,
		       struct error *error);
