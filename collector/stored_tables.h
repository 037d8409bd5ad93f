/* Address tables in the store, and the names that they give to earlier data. */
#pragma once

#include "profile/symbols/address_table.h"
#include "store/store.h"

/* What the store's quality of a table says. 0 is no table. */
bool stored_table_has_binary(uint32_t quality);
enum table_level stored_table_level(uint32_t quality);

/*
 * Leaves *out NULL if there is no table. One that cannot be decoded is logged and taken as empty.
 */
int stored_table_load(struct store *store, const char *build_id, uint32_t *quality,
		      struct address_table **out, struct error *error);
/* Merges table with the stored one, unless it adds nothing, and renames what the result names. */
int stored_table_improve(struct store *store, const char *build_id, struct address_table *table,
			 struct error *error);
/* Gives the build's unnamed functions the names that table has for them. */
int stored_table_rename(struct store *store, const char *build_id,
			const struct address_table *table, struct error *error);
