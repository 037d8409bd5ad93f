/* Copies a data folder into ClickHouse. */
#pragma once

#include "store/store.h"

struct migration_report {
	uint64_t services, samples, records;
	uint64_t periods_copied, periods_kept; /* each of one service; kept from an earlier run */
	bool is_complete; /* false if the folder is served, or changed meanwhile */
};

struct migration_progress {
	void (*service_done)(void *context, const char *service, size_t done, size_t count);
	void *context;
};

/*
 * Leaves the folder as it is. Each period is read back and compared before it counts as copied. A
 * later call copies what is missing or has changed, until the store takes samples of its own.
 * Nothing else can open the store from the first call until one is complete.
 */
int store_migrate(const char *folder, const struct store_options *target,
		  const struct migration_progress *progress, struct migration_report *out,
		  struct error *error);

/* Creates the tables that any server of a ClickHouse store lacks. */
int store_create_tables(const struct store_options *options, struct error *error);
