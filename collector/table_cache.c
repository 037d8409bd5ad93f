#include "collector/table_cache.h"

#include <pthread.h>
#include <search.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"

struct cached {
	char *build_id;
	uint32_t quality;
	struct address_table *table;
	int64_t added_ns;
	bool has_aged;
	struct cached *prev, *next;
};

struct table_cache {
	pthread_mutex_t lock;
	void *by_id;	       /* a tree of tsearch */
	struct cached *by_use; /* the least recently used first */
	uint64_t bytes, max_bytes;
};

struct table_cache *table_cache_new(uint64_t max_bytes)
{
	struct table_cache *cache = xcalloc(1, sizeof(*cache));

	pthread_mutex_init(&cache->lock, NULL);
	cache->max_bytes = max_bytes;
	return cache;
}

static size_t entry_bytes(const struct cached *entry)
{
	return sizeof(*entry) + strlen(entry->build_id) + address_table_memory(entry->table);
}

static int compare_entries(const void *left, const void *right)
{
	const struct cached *a = left, *b = right;

	return strcmp(a->build_id, b->build_id);
}

static struct cached *find(struct table_cache *cache, const char *build_id)
{
	struct cached key = { (char *)build_id };
	struct cached **found = tfind(&key, &cache->by_id, compare_entries);

	return found ? *found : NULL;
}

static void drop(struct table_cache *cache, struct cached *entry)
{
	tdelete(entry, &cache->by_id, compare_entries);
	DL_DELETE(cache->by_use, entry);
	cache->bytes -= entry_bytes(entry);
	address_table_release(entry->table);
	free(entry->build_id);
	free(entry);
}

void table_cache_free(struct table_cache *cache)
{
	while (cache->by_use)
		drop(cache, cache->by_use);
	pthread_mutex_destroy(&cache->lock);
	free(cache);
}

struct address_table *table_cache_get(struct table_cache *cache, const char *build_id,
				      uint32_t quality, int64_t age_ns, bool *has_aged)
{
	struct address_table *table = NULL;

	pthread_mutex_lock(&cache->lock);
	struct cached *entry = find(cache, build_id);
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
	struct cached *entry = xcalloc(1, sizeof(*entry));

	*entry = (struct cached){ xstrdup(build_id), quality, address_table_retain(table),
				  clock_monotonic_ns() };
	pthread_mutex_lock(&cache->lock);
	struct cached *old = find(cache, build_id);
	if (old)
		drop(cache, old);
	while (cache->by_use && cache->bytes + entry_bytes(entry) > cache->max_bytes)
		drop(cache, cache->by_use);
	if (!tsearch(entry, &cache->by_id, compare_entries))
		abort();
	DL_APPEND(cache->by_use, entry);
	cache->bytes += entry_bytes(entry);
	pthread_mutex_unlock(&cache->lock);
}
