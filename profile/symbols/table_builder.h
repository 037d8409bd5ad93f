/* Gathers what the readers of a binary find, overlaps and all, and makes a table of it. */
#pragma once

#include "profile/names.h"
#include "profile/symbols/address_table.h"
#include "profile/symbols/identity.h"

/* Where ranges overlap the later layer wins, and within a layer the deeper scope. */
enum layer { LAYER_FILLER, LAYER_SYMBOLS, LAYER_DWARF, LAYER_GO };

struct table_builder;

struct table_builder *table_builder_new(void);
void table_builder_free(struct table_builder *builder);
DEFINE_AUTO(table_builder, struct table_builder, table_builder_free)

/* Equal arguments give the same number. file may be NULL. */
uint32_t table_builder_function(struct table_builder *builder, struct name *name, const char *file,
				uint32_t line, enum file_role role);
/* Returns a number from 1 up. parent is 0 for a function that is not inlined. */
uint32_t table_builder_scope(struct table_builder *builder, uint32_t function, uint32_t parent,
			     bool is_part);
/* The function of a scope. */
uint32_t table_builder_function_of(const struct table_builder *builder, uint32_t scope);
void table_builder_cover(struct table_builder *builder, enum layer layer, uint32_t scope,
			 uint64_t start, uint64_t end);
/* Fills the functions, scopes and ranges of a new table. The builder can then only be freed. */
void table_builder_finish(struct table_builder *builder, struct address_table *table);

/* One table from two of the same build: the better names, and the binary's own segments. */
struct address_table *address_table_merge(const struct address_table *a,
					  const struct address_table *b);
