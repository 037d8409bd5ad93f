#include "profile/symbols/table_builder.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "schema/limits.h"

struct scope {
	uint32_t function, parent;
	uint32_t number; /* in the table; 0 until it is there */
	uint8_t depth;
	bool is_part, is_used;
};

struct interval {
	uint64_t start, end;
	uint32_t scope, rank;
};

struct table_builder {
	struct strtab texts;
	LIST(struct sighting) functions;
	LIST(struct scope) scopes; /* scope n is items[n - 1] */
	LIST(struct interval) intervals;
	struct idmap function_index, scope_index;
	/* What the table has so far. */
	struct idmap string_offsets, function_numbers;
};

struct table_builder *table_builder_new(void)
{
	return xcalloc(1, sizeof(struct table_builder));
}

void table_builder_free(struct table_builder *builder)
{
	if (!builder)
		return;
	strtab_clear(&builder->texts);
	free(builder->functions.items);
	free(builder->scopes.items);
	free(builder->intervals.items);
	idmap_clear(&builder->function_index);
	idmap_clear(&builder->scope_index);
	idmap_clear(&builder->string_offsets);
	idmap_clear(&builder->function_numbers);
	free(builder);
}

/* A binary's strings are any bytes, of any length; what is stored is bounded UTF-8. */
static const char *keep_text(struct table_builder *builder, const char *text)
{
	AUTO_CLEAR(buf) struct buf repaired = {};
	size_t length = strlen(text);

	if (length <= LIMIT_NAME_BYTES && text_is_utf8(text, length))
		return strtab_keep(&builder->texts, text);
	/* Repair turns a byte into as many as three. */
	text_add_utf8(&repaired, text, MIN(length, LIMIT_NAME_BYTES / 3));
	return strtab_keep(&builder->texts, buf_text(&repaired));
}

uint32_t table_builder_function(struct table_builder *builder, struct name *name, const char *file,
				uint32_t line, enum file_role role)
{
	struct sighting seen = { .name = keep_text(builder, buf_text(&name->text)),
				 .parameters = keep_text(builder, buf_text(&name->parameters)),
				 .file = keep_text(builder, file ? file : ""),
				 .line = line,
				 .role = role,
				 .is_closure = name->is_closure };
	uintptr_t key[] = { (uintptr_t)seen.name, (uintptr_t)seen.parameters, (uintptr_t)seen.file,
			    line, 2 * role + seen.is_closure };
	uint32_t number = idmap_add(&builder->function_index, hash_bytes(key, sizeof(key), 0),
				    builder->functions.count);

	if (number == builder->functions.count)
		*LIST_ADD(&builder->functions) = seen;
	return number;
}

static struct scope *scope_at(const struct table_builder *builder, uint32_t number)
{
	return &builder->scopes.items[number - 1];
}

uint32_t table_builder_scope(struct table_builder *builder, uint32_t function, uint32_t parent,
			     bool is_part)
{
	uint8_t depth = parent ? scope_at(builder, parent)->depth : 0;

	if (depth == TABLE_MAX_DEPTH)
		return parent;

	uint64_t key = (uint64_t)function << 32 | parent << 1 | is_part;
	uint32_t number = idmap_add(&builder->scope_index, key, builder->scopes.count + 1);
	if (number > builder->scopes.count)
		*LIST_ADD(&builder->scopes) = (struct scope){ function, parent, .depth = depth + 1,
							      .is_part = is_part };
	return number;
}

uint32_t table_builder_function_of(const struct table_builder *builder, uint32_t scope)
{
	return scope_at(builder, scope)->function;
}

void table_builder_cover(struct table_builder *builder, enum layer layer, uint32_t scope,
			 uint64_t start, uint64_t end)
{
	uint32_t rank = layer * (TABLE_MAX_DEPTH + 1) + scope_at(builder, scope)->depth;

	if (start < end)
		*LIST_ADD(&builder->intervals) = (struct interval){ start, end, scope, rank };
}

static int compare_intervals(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;
	int order = COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end);

	return order ?: COMPARE(b->scope, a->scope);
}

static void add_range(struct address_table *table, uint64_t start, uint32_t scope)
{
	size_t count = table->ranges.count;

	if (scope != (count ? table->ranges.items[count - 1].scope : 0))
		*LIST_ADD(&table->ranges) = (struct table_range){ start, scope };
}

/* Sweeps over the addresses with the open intervals in order of rank, the winner last. */
static void flatten(struct table_builder *builder, struct address_table *table)
{
	LIST(const struct interval *) open = {};
	const struct interval *intervals = builder->intervals.items;
	size_t next = 0, count = builder->intervals.count;

	mem_sort(builder->intervals.items, count, sizeof(*intervals), compare_intervals);
	while (next < count || open.count) {
		uint64_t at = open.count ? open.items[open.count - 1]->end : UINT64_MAX;

		if (next < count)
			at = MIN(at, intervals[next].start);
		while (open.count && open.items[open.count - 1]->end <= at)
			open.count--;
		for (; next < count && intervals[next].start == at; next++) {
			const struct interval **slot = LIST_ADD(&open);

			for (; slot > open.items && slot[-1]->rank > intervals[next].rank; slot--)
				*slot = slot[-1];
			*slot = &intervals[next];
		}
		add_range(table, at, open.count ? open.items[open.count - 1]->scope : 0);
	}
	free(open.items);
}

/* Only functions that won some address count as having a name in common. */
static void settle_used(struct table_builder *builder, const struct address_table *table)
{
	AUTO_FREE bool *is_listed = xcalloc(builder->functions.count, sizeof(bool));
	LIST(struct sighting *) used = {};

	LIST_EACH(range, &table->ranges) {
		for (uint32_t number = range->scope;
		     number && !scope_at(builder, number)->is_used;) {
			struct scope *scope = scope_at(builder, number);
			struct sighting *function = &builder->functions.items[scope->function];

			if (!is_listed[scope->function] && !function->variant)
				*LIST_ADD(&used) = function;
			is_listed[scope->function] = scope->is_used = true;
			number = scope->parent;
		}
	}
	identity_settle(used.items, used.count, &builder->texts);
	free(used.items);
}

static uint32_t emit_text(struct table_builder *builder, struct address_table *table,
			  const char *text)
{
	if (!*text)
		return 0;

	uint32_t offset = idmap_add(&builder->string_offsets, (uintptr_t)text, table->strings.size);
	if (offset == table->strings.size)
		buf_add(&table->strings, text, strlen(text) + 1);
	return offset;
}

static uint32_t emit_function(struct table_builder *builder, struct address_table *table,
			      const struct sighting *function)
{
	uint32_t name = emit_text(builder, table, function->name);
	uint32_t variant = emit_text(builder, table, function->variant);
	uint32_t number = idmap_add(&builder->function_numbers, (uint64_t)name << 32 | variant,
				    table->functions.count);

	if (number == table->functions.count)
		*LIST_ADD(&table->functions) = (struct table_function){
			name, variant, emit_text(builder, table, function->file), function->line
		};
	return number;
}

static uint32_t emit_scope(struct table_builder *builder, struct address_table *table,
			   uint32_t number)
{
	if (!number)
		return 0;

	struct scope *scope = scope_at(builder, number);
	if (!scope->number) {
		struct table_scope row = { .parent = emit_scope(builder, table, scope->parent),
					   .is_part = scope->is_part };

		row.function = emit_function(builder, table,
					     &builder->functions.items[scope->function]);
		*LIST_ADD(&table->scopes) = row;
		scope->number = table->scopes.count;
	}
	return scope->number;
}

void table_builder_finish(struct table_builder *builder, struct address_table *table)
{
	idmap_clear(&builder->function_index);
	idmap_clear(&builder->scope_index);
	flatten(builder, table);
	settle_used(builder, table);
	LIST_EACH(range, &table->ranges)
		range->scope = emit_scope(builder, table, range->scope);
}

static void add_table(struct table_builder *builder, enum layer layer,
		      const struct address_table *table)
{
	AUTO_FREE uint32_t *scopes = xcalloc(table->scopes.count + 1, sizeof(*scopes));
	uint32_t first_function = builder->functions.count, number = 0;

	LIST_EACH(row, &table->functions)
		*LIST_ADD(&builder->functions) = (struct sighting){
			.name = keep_text(builder, address_table_text(table, row->name)),
			.variant = keep_text(builder, address_table_text(table, row->variant)),
			.file = keep_text(builder, address_table_text(table, row->file)),
			.line = row->line,
		};
	LIST_EACH(row, &table->scopes)
		scopes[++number] = table_builder_scope(builder, first_function + row->function,
						       scopes[row->parent], row->is_part);
	LIST_EACH(row, &table->ranges)
		if (row->scope)
			table_builder_cover(builder, layer, scopes[row->scope], row->start,
					    row[1].start);
}

struct address_table *address_table_merge(const struct address_table *a,
					  const struct address_table *b)
{
	AUTO(table_builder) struct table_builder *builder = table_builder_new();
	struct address_table *table = address_table_new();
	bool b_has_layout = b->segments.count && (b->has_binary || !a->segments.count);

	add_table(builder, LAYER_SYMBOLS, b->level > a->level ? b : a);
	add_table(builder, LAYER_FILLER, b->level > a->level ? a : b);
	table_builder_finish(builder, table);
	table->level = MAX(a->level, b->level);
	table->has_binary = a->has_binary || b->has_binary;
	LIST_EACH(segment, &(b_has_layout ? b : a)->segments)
		*LIST_ADD(&table->segments) = *segment;
	return table;
}
