/*
 * Where everything is kept, behind one interface. It deals in batches and ranges, and is split by
 * subject: this file, windows.h, samples.h, catalog.h, symbols.h, records.h and upkeep.h.
 *
 * A handle belongs to one thread at a time. Any number of handles and processes may have the same
 * store open. A write is durable when it returns. One that fails has no effect, or in ClickHouse
 * perhaps a part of its effect, which repeating it completes.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/http_client.h"
#include "base/mem.h"

struct store;

/* The two time steps, which are fixed when a store is created. */
struct store_layout {
	int64_t step_s;	 /* of the function series; 60 */
	int64_t grain_s; /* of what the detector compares; a multiple of the step; 900 */
};

struct store_options {
	const char *location; /* the data folder; with a url, only a place for the cache, or NULL */
	bool create;	      /* otherwise a missing store is -ENOENT */
	/* For a new store; zero is the default. An existing store must agree with the others. */
	struct store_layout layout;
	const char *url; /* of ClickHouse; NULL for SQLite in the data folder */
	struct http_credentials credentials;
	/* For store/migrate/: */
	bool may_be_migrating, completes_tables;
};

/* const char *: a url as above. */
setting_parser parse_store_url;
/* The folder or the address, for messages. */
const char *store_name(const struct store_options *options);

/* Whether a new store could have it. */
int store_check_layout(struct store_layout layout, struct error *error);
int store_open(const struct store_options *options, struct store **out, struct error *error);
void store_close(struct store *store);
DEFINE_AUTO(store, struct store, store_close)

struct store_layout store_layout(const struct store *store);
/* A local folder for what can be made again, such as mirrors of repositories. */
const char *store_cache_dir(const struct store *store);

/*
 * Makes this handle's process the store's collector, until the handle is closed. -EBUSY if the
 * store takes only one and has it.
 */
int store_claim_serving(struct store *store, struct error *error);
/*
 * Waits until no other handle analyses this service, and keeps it so until store_unclaim. A handle
 * that was out of touch for so long that another took over gets -ESTALE from store_put_records.
 */
int store_claim(struct store *store, const char *service, struct error *error);
void store_unclaim(struct store *store, const char *service);

/*
 * Collectors divide a duty, such as detection, among the handles that have joined it. A handle has
 * one duty, until it closes or dies, or until patience_s pass without a call of either function.
 */
int store_join(struct store *store, const char *duty, int64_t patience_s, struct error *error);
/*
 * Whether this part of the duty, usually a service, falls to this handle; always, if it has joined
 * none. While members come and go two may both be told so, which claims must make harmless.
 */
int store_is_mine(struct store *store, const char *part, bool *out, struct error *error);
