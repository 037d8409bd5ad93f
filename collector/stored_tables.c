#include "collector/stored_tables.h"

#include "base/log.h"
#include "profile/names.h"
#include "profile/profile.h"
#include "profile/symbols/table_builder.h"
#include "store/symbols.h"

/* Stored values: a merge that adds a level or the binary always gives a higher one. */
static uint32_t quality_of(enum table_level level, bool has_binary)
{
	return 1 + 2 * level + has_binary;
}

bool stored_table_has_binary(uint32_t quality)
{
	return quality && (quality - 1) % 2;
}

enum table_level stored_table_level(uint32_t quality)
{
	return quality ? (quality - 1) / 2 : TABLE_EMPTY;
}

int stored_table_load(struct store *store, const char *build_id, uint32_t *quality,
		      struct address_table **out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf encoded = {};
	struct error cause = {};
	int err = store_get_symbols(store, build_id, quality, &encoded, error);

	if (!err && *quality && address_table_decode(encoded.data, encoded.size, out, &cause)) {
		log_warn("the functions of build %s stay unnamed: %s", build_id, cause.text);
		*out = address_table_new();
	}
	return err;
}

int stored_table_rename(struct store *store, const char *build_id,
			const struct address_table *table, struct error *error)
{
	AUTO_CLEAR(function_list) struct function_list unnamed = {};
	int err = store_list_unnamed(store, build_id, &unnamed, error);
	AUTO_FREE struct rename *renames = xcalloc(unnamed.count, sizeof(*renames));
	size_t count = 0;
	uint64_t start;

	LIST_EACH(old, &unnamed) {
		uint32_t scope = 0;

		if (name_is_unnamed(old->name, &start))
			scope = address_table_find_outermost(table, start);
		if (!scope)
			continue;

		const struct table_function *found =
			&table->functions.items[address_table_scope(table, scope)->function];
		struct function to = { .name = address_table_text(table, found->name),
				       .variant = address_table_text(table, found->variant),
				       .file = address_table_text(table, found->file),
				       .module = old->module,
				       .line = found->line,
				       .flags = old->flags & FRAME_FLAG_KERNEL };

		to.id = function_id(to.name, to.variant);
		renames[count++] = (struct rename){ old->id, to };
	}
	return err || !count ? err : store_rename_functions(store, renames, count, error);
}

/* Sets *is_settled unless another writer came between reading and writing. */
static int try_to_improve(struct store *store, const char *build_id, struct address_table *table,
			  bool *is_settled, struct error *error)
{
	AUTO(address_table) struct address_table *old = NULL;
	AUTO_CLEAR(buf) struct buf encoded = {};
	uint32_t old_quality;
	int err = stored_table_load(store, build_id, &old_quality, &old, error);

	if (err)
		return err;
	*is_settled = true;
	if (old && quality_of(MAX(old->level, table->level),
			      old->has_binary || table->has_binary) <= old_quality)
		return stored_table_rename(store, build_id, old, error);

	AUTO(address_table)
	struct address_table *best = old ? address_table_merge(old, table) :
					   address_table_retain(table);
	address_table_encode(best, &encoded);
	err = store_put_symbols(store, build_id, quality_of(best->level, best->has_binary),
				encoded.data, encoded.size, is_settled, error);
	return err || !*is_settled ? err : stored_table_rename(store, build_id, best, error);
}

int stored_table_improve(struct store *store, const char *build_id, struct address_table *table,
			 struct error *error)
{
	bool is_settled = false;
	int err = 0;

	while (!err && !is_settled)
		err = try_to_improve(store, build_id, table, &is_settled, error);
	return err;
}
