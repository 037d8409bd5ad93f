/* What a back end provides: the store_ functions of these names, on a handle of its own. */
#pragma once

#include "store/catalog.h"
#include "store/records.h"
#include "store/samples.h"
#include "store/symbols.h"
#include "store/upkeep.h"
#include "store/windows.h"

#define STORE_BACKEND(prefix, handle)                                                              \
	struct handle;                                                                             \
	int prefix##_open(const struct store_options *options, struct handle **out,                \
			  struct error *error);                                                    \
	void prefix##_close(struct handle *handle);                                                \
	int prefix##_claim(struct handle *handle, const char *service, struct error *error);       \
	void prefix##_unclaim(struct handle *handle, const char *service);                         \
	int prefix##_append(struct handle *handle, struct window *windows, size_t count,           \
			    const struct function_list *functions, struct error *error);           \
	int prefix##_compact(struct handle *handle, const struct compaction *compaction,           \
			     struct error *error);                                                 \
	int prefix##_scan_sums(struct handle *handle, const struct sums_query *query,              \
			       const struct sums_visitor *visitor, struct error *error);           \
	int prefix##_read_stacks(struct handle *handle, const struct stacks_query *query,          \
				 struct calltree *tree, struct error *error);                      \
	int prefix##_begin_snapshot(struct handle *handle, struct error *error);                   \
	void prefix##_end_snapshot(struct handle *handle);                                         \
	int prefix##_list_services(struct handle *handle, struct service_list *out,                \
				   struct error *error);                                           \
	int prefix##_find_services(struct handle *handle, const uint64_t *functions, size_t count, \
				   struct service_list *out, struct error *error);                 \
	int prefix##_list_releases(struct handle *handle, const char *service,                     \
				   struct release_list *out, struct error *error);                 \
	int prefix##_register_release(struct handle *handle,                                       \
				      const struct registration *registration,                     \
				      struct error *error);                                        \
	int prefix##_find_build(struct handle *handle, const char *build_id,                       \
				struct release_list *out, struct error *error);                    \
	int prefix##_list_hosts(struct handle *handle, int64_t since, struct host_list *out,       \
				struct error *error);                                              \
	int prefix##_get_functions(struct handle *handle, const uint64_t *ids, size_t count,       \
				   struct function_list *out, struct error *error);                \
	int prefix##_find_functions(struct handle *handle, const char *name,                       \
				    enum name_match match, size_t limit,                           \
				    struct function_list *out, struct error *error);               \
	int prefix##_put_symbols(struct handle *handle, const char *build_id, uint32_t quality,    \
				 const void *table, size_t size, bool *stored,                     \
				 struct error *error);                                             \
	int prefix##_get_symbols(struct handle *handle, const char *build_id, uint32_t *quality,   \
				 struct buf *table, struct error *error);                          \
	int prefix##_list_unnamed(struct handle *handle, const char *build_id,                     \
				  struct function_list *out, struct error *error);                 \
	int prefix##_rename_functions(struct handle *handle, const struct rename *renames,         \
				      size_t count, struct error *error);                          \
	int prefix##_put_records(struct handle *handle, const struct record *records,              \
				 size_t count, struct error *error);                               \
	int prefix##_records_revision(struct handle *handle, enum collection collection,           \
				      uint64_t *out, struct error *error);                         \
	int prefix##_scan_records(struct handle *handle, const struct records_query *query,        \
				  int (*visit)(void *context, const struct record *record),        \
				  void *context, struct error *error);                             \
	int prefix##_usage(struct handle *handle, struct store_usage *out, struct error *error);   \
	int prefix##_expire(struct handle *handle, const struct expiry *expiry, struct error *error)

/* One of the two is set. */
struct store {
	struct db *sqlite;
	struct ch *clickhouse;
};
