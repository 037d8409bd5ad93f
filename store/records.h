/* The detector's results: JSON documents that outlive the samples they were made from. */
#pragma once

#include "store/store.h"

/* These values are stored. */
enum collection {
	COLLECTION_FINDINGS = 1,
	COLLECTION_TUPLES = 2,
	COLLECTION_PROGRESS = 3, /* how far the detector has come with each service */
};

struct record {
	enum collection collection;
	const char *id; /* unique in its collection */
	const char *service;
	int64_t time;
	const char *body; /* NULL removes the record */
};

/* Adds or replaces them all, or none. */
int store_put_records(struct store *store, const struct record *records, size_t count,
		      struct error *error);

struct records_query {
	enum collection collection;
	const char *service;   /* NULL for all */
	const char *id_prefix; /* NULL for all */
	int64_t from, to;      /* [from, to) */
	bool without_bodies;   /* each body is then NULL, and the scan much cheaper */
};

/*
 * Streams the records ordered by time, service and id, from one moment's state. A visit that
 * returns non-zero ends the scan with that value. It may read from the store, but not write.
 */
int store_scan_records(struct store *store, const struct records_query *query,
		       int (*visit)(void *context, const struct record *record), void *context,
		       struct error *error);
