/* Keeping the store small and quick to read. */
#pragma once

#include "store/store.h"

/* How often a running collector should compact. */
#define COMPACT_INTERVAL_S 20

/*
 * Compacts what was ingested before the call, except a few windows of the last minutes. Reads give
 * the same sums without it, only more slowly. Call it at the end of an import and every few
 * thousand profiles within one, or on a timer from a thread with its own handle. `stop` may be
 * NULL; once true, it ends the work early.
 */
int compact_store(struct store *store, int64_t now, const _Atomic bool *stop, struct error *error);
