/* Hands each call to the store's back end. */
#include "store/audit.h"
#include "store/clickhouse/leases.h"
#include "store/clickhouse/partitions.h"
#include "store/sqlite/db.h"

#define FORWARD(function, store, ...)                                                      \
	((store)->sqlite ? sqlite_##function((store)->sqlite __VA_OPT__(, ) __VA_ARGS__) : \
			   ch_##function((store)->clickhouse __VA_OPT__(, ) __VA_ARGS__))

const char *store_name(const struct store_options *options)
{
	return options->url ?: options->location;
}

int store_open(const struct store_options *options, struct store **out, struct error *error)
{
	struct store store = {};
	int err = options->url ? ch_open(options, &store.clickhouse, error) :
				 sqlite_open(options, &store.sqlite, error);

	if (!err)
		*out = xmemdup(&store, sizeof(store));
	return err;
}

void store_close(struct store *store)
{
	if (store)
		FORWARD(close, store);
	free(store);
}

struct store_layout store_layout(const struct store *store)
{
	return store->sqlite ? store->sqlite->layout : store->clickhouse->layout;
}

const char *store_cache_dir(const struct store *store)
{
	return store->sqlite ? store->sqlite->cache_dir : store->clickhouse->cache_dir;
}

int64_t store_expiry_period_s(const struct store *store)
{
	return layout_period_s(store_layout(store));
}

/* A data folder has one collector, which has every duty to itself. */
int store_claim_serving(struct store *store, struct error *error)
{
	return store->sqlite ? sqlite_claim_serving(store->sqlite, error) : 0;
}

int store_join(struct store *store, const char *duty, int64_t patience_s, struct error *error)
{
	return store->sqlite ? 0 : ch_join(store->clickhouse, duty, patience_s, error);
}

int store_is_mine(struct store *store, const char *part, bool *out, struct error *error)
{
	*out = true;
	return store->sqlite ? 0 : ch_is_mine(store->clickhouse, ch_name_id(part), out, error);
}

int store_backup(struct store *store, const char *folder, struct error *error)
{
	if (store->sqlite)
		return sqlite_backup(store->sqlite, folder, error);
	return error_set(error, -EINVAL,
			 "only a data folder can be copied; back ClickHouse up with its own tools");
}

/* ClickHouse verifies its checksums whenever it reads, and the audit reads everything. */
int store_check(struct store *store, const struct check_visitor *visitor,
		struct store_inventory *out, struct error *error)
{
	if (store->sqlite)
		return sqlite_check(store->sqlite, visitor, out, error);
	return ch_take_inventory(store->clickhouse, out, error) ?:
		       audit_store(store, visitor, out, error);
}

int store_claim(struct store *store, const char *service, struct error *error)
{
	return FORWARD(claim, store, service, error);
}

void store_unclaim(struct store *store, const char *service)
{
	FORWARD(unclaim, store, service);
}

int store_append(struct store *store, struct window *windows, size_t count,
		 const struct function_list *functions, struct error *error)
{
	return FORWARD(append, store, windows, count, functions, error);
}

int store_compact(struct store *store, const struct compaction *compaction, struct error *error)
{
	return FORWARD(compact, store, compaction, error);
}

int store_scan_sums(struct store *store, const struct sums_query *query,
		    const struct sums_visitor *visitor, struct error *error)
{
	return FORWARD(scan_sums, store, query, visitor, error);
}

int store_read_stacks(struct store *store, const struct stacks_query *query, struct calltree *tree,
		      struct error *error)
{
	return FORWARD(read_stacks, store, query, tree, error);
}

int store_begin_snapshot(struct store *store, struct error *error)
{
	return FORWARD(begin_snapshot, store, error);
}

void store_end_snapshot(struct store *store)
{
	FORWARD(end_snapshot, store);
}

int store_list_services(struct store *store, struct service_list *out, struct error *error)
{
	return FORWARD(list_services, store, out, error);
}

int store_find_services(struct store *store, const uint64_t *functions, size_t count,
			struct service_list *out, struct error *error)
{
	return FORWARD(find_services, store, functions, count, out, error);
}

int store_list_releases(struct store *store, const char *service, struct release_list *out,
			struct error *error)
{
	return FORWARD(list_releases, store, service, out, error);
}

int store_register_release(struct store *store, const struct registration *registration,
			   struct error *error)
{
	return FORWARD(register_release, store, registration, error);
}

int store_find_build(struct store *store, const char *build_id, struct release_list *out,
		     struct error *error)
{
	return FORWARD(find_build, store, build_id, out, error);
}

int store_list_hosts(struct store *store, int64_t since, struct host_list *out, struct error *error)
{
	return FORWARD(list_hosts, store, since, out, error);
}

int store_get_functions(struct store *store, const uint64_t *ids, size_t count,
			struct function_list *out, struct error *error)
{
	return FORWARD(get_functions, store, ids, count, out, error);
}

int store_find_functions(struct store *store, const char *name, enum name_match match, size_t limit,
			 struct function_list *out, struct error *error)
{
	return FORWARD(find_functions, store, name, match, limit, out, error);
}

int store_put_symbols(struct store *store, const char *build_id, uint32_t quality,
		      const void *table, size_t size, bool *stored, struct error *error)
{
	return FORWARD(put_symbols, store, build_id, quality, table, size, stored, error);
}

int store_get_symbols(struct store *store, const char *build_id, uint32_t *quality,
		      struct buf *table, struct error *error)
{
	return FORWARD(get_symbols, store, build_id, quality, table, error);
}

int store_list_unnamed(struct store *store, const char *build_id, struct function_list *out,
		       struct error *error)
{
	return FORWARD(list_unnamed, store, build_id, out, error);
}

int store_rename_functions(struct store *store, const struct rename *renames, size_t count,
			   struct error *error)
{
	return FORWARD(rename_functions, store, renames, count, error);
}

int store_put_records(struct store *store, const struct record *records, size_t count,
		      struct error *error)
{
	return FORWARD(put_records, store, records, count, error);
}

int store_records_revision(struct store *store, enum collection collection, uint64_t *out,
			   struct error *error)
{
	return FORWARD(records_revision, store, collection, out, error);
}

int store_scan_records(struct store *store, const struct records_query *query,
		       int (*visit)(void *context, const struct record *record), void *context,
		       struct error *error)
{
	return FORWARD(scan_records, store, query, visit, context, error);
}

int store_usage(struct store *store, struct store_usage *out, struct error *error)
{
	return FORWARD(usage, store, out, error);
}

int store_expire(struct store *store, const struct expiry *expiry, struct error *error)
{
	return FORWARD(expire, store, expiry, error);
}
