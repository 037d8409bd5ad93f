/* The address tables in use, within a budget of memory. Any thread may call any function. */
#pragma once

#include "profile/symbols/address_table.h"

struct table_cache;

struct table_cache *table_cache_new(uint64_t max_bytes);
void table_cache_free(struct table_cache *cache);

/*
 * A new reference, or NULL unless the build is cached with this quality. *has_aged is true once
 * for each table: when it is first asked for age_ns or more after it was added.
 */
struct address_table *table_cache_get(struct table_cache *cache, const char *build_id,
				      uint32_t quality, int64_t age_ns, bool *has_aged);
/* Takes a reference of its own. The newest table stays even if it exceeds the budget alone. */
void table_cache_put(struct table_cache *cache, const char *build_id, uint32_t quality,
		     struct address_table *table);
