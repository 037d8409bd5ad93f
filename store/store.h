/*
 * Where everything is kept, behind one interface. It deals in batches and ranges, and is split by
 * subject: this file, windows.h, samples.h, catalog.h, symbols.h and records.h.
 *
 * A handle belongs to one thread at a time. Any number of handles and processes may have the same
 * store open. A write is atomic, and durable when it returns.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/mem.h"

struct store;

/* The two time steps, which are fixed when a store is created. */
struct store_layout {
	int64_t step_s;	 /* of the function series; 60 */
	int64_t grain_s; /* of what the detector compares; a multiple of the step; 900 */
};

struct store_options {
	const char *location; /* the data folder */
	bool create;	      /* otherwise a missing store is -ENOENT */
	/* For a new store; zero is the default. An existing store must agree with the others. */
	struct store_layout layout;
};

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
/* Waits until no other handle analyses this service, and keeps it so until store_unclaim. */
int store_claim(struct store *store, const char *service, struct error *error);
void store_unclaim(struct store *store, const char *service);
