#include "collector/table_cache.h"

#include <assert.h>
#include <pthread.h>
#include <uthash.h>
#include <utlist.h>

#include "base/clock.h"

struct entry {
	char *build_id;
	uint32_t quality;
	struct address_table *table;
	int64_t added_ns;
	bool has_aged;
	struct entry *prev, *next;
	UT_hash_handle hh;
};

struct table_cache {
	pthread_mutex_t lock;
	struct entry *by_id;
	struct entry *by_use; /* the least recently used first */
	uint64_t bytes, max_bytes;
};

struct table_cache *table_cache_new(uint64_t max_bytes)
{
	struct table_cache *cache = xcalloc(1, sizeof(*cache));

	pthread_mutex_init(&cache->lock, NULL);
	cache->max_bytes = max_bytes;
	return cache;
}

static size_t entry_bytes(const struct entry *entry)
{
	return sizeof(*entry) + strlen(entry->build_id) + address_table_memory(entry->table);
}

static void drop(struct table_cache *cache, struct entry *entry)
{
	assert(!entry->hh.prev == (entry == cache->by_id));
	HASH_DEL(cache->by_id, entry);
	DL_DELETE(cache->by_use, entry);
	cache->bytes -= entry_bytes(entry);
	address_table_release(entry->table);
	free(entry->build_id);
	free(entry);
}

void table_cache_free(struct table_cache *cache)
{
	while (cache->by_id)
		drop(cache, cache->by_id);
	pthread_mutex_destroy(&cache->lock);
	free(cache);
}

struct address_table *table_cache_get(struct table_cache *cache, const char *build_id,
				      uint32_t quality, int64_t age_ns, bool *has_aged)
{
	struct address_table *table = NULL;
	struct entry *entry;

	pthread_mutex_lock(&cache->lock);
	HASH_FIND_STR(cache->by_id, build_id, entry);
	if (entry && entry->quality == quality) {
		DL_DELETE(cache->by_use, entry);
		DL_APPEND(cache->by_use, entry);
		*has_aged = !entry->has_aged && clock_monotonic_ns() - entry->added_ns >= age_ns;
		entry->has_aged |= *has_aged;
		table = address_table_retain(entry->table);
	}
	pthread_mutex_unlock(&cache->lock);
	return table;
}

void table_cache_put(struct table_cache *cache, const char *build_id, uint32_t quality,
		     struct address_table *table)
{
	struct entry *entry = xcalloc(1, sizeof(*entry)), *old;

	*entry = (struct entry){ xstrdup(build_id), quality, address_table_retain(table),
				 clock_monotonic_ns() };
	pthread_mutex_lock(&cache->lock);
	HASH_FIND_STR(cache->by_id, build_id, old);
	if (old)
		drop(cache, old);
	while (cache->by_id && cache->bytes + entry_bytes(entry) > cache->max_bytes)
		drop(cache, cache->by_use);
	HASH_ADD_KEYPTR(hh, cache->by_id, entry->build_id, strlen(entry->build_id), entry);
	DL_APPEND(cache->by_use, entry);
	cache->bytes += entry_bytes(entry);
	pthread_mutex_unlock(&cache->lock);
}
