/*
 * What is kept of a binary: for each address, the chain of source functions that is running there.
 * A table never changes once it is made, so any number of threads may read it.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/buf.h"
#include "base/error.h"

/* Rust's iterators are inlined about a hundred deep. What lies deeper counts as its caller. */
#define TABLE_MAX_DEPTH 250
/* Linkers make one executable segment, and post-link optimisers add another. */
#define TABLE_MAX_SEGMENTS 64

/* The best kind of names that the table has. These values are stored. */
enum table_level { TABLE_EMPTY, TABLE_EXPORTS, TABLE_SYMBOLS, TABLE_GO, TABLE_SOURCE };

/* Executable bytes of the binary and the address that they were linked for. */
struct table_segment {
	uint64_t offset, size, address;
};

/* Texts are offsets in `strings`. */
struct table_function {
	uint32_t name, variant, file, line;
};

/* A function, inlined into its parent if it has one. Scopes count from 1; parents come first. */
struct table_scope {
	uint32_t function;
	uint32_t parent : 31;
	uint32_t is_part : 1; /* see struct name */
};

/* Lasts until the next range starts. Scope 0 is a gap, which the last range always is. */
struct table_range {
	uint64_t start;
	uint32_t scope;
} __attribute__((packed, aligned(4)));

struct address_table {
	atomic_uint references;
	enum table_level level;
	bool has_binary; /* otherwise only a debug file was seen, and the segments are inferred */
	LIST(struct table_segment) segments;
	LIST(struct table_function) functions;
	LIST(struct table_scope) scopes;
	LIST(struct table_range) ranges;
	struct buf strings;
	_Atomic uint64_t *_Atomic function_ids; /* those asked for so far; 0 for the rest */
};

/* Has no names, and one reference. */
struct address_table *address_table_new(void);
struct address_table *address_table_retain(struct address_table *table);
void address_table_release(struct address_table *table);
DEFINE_AUTO(address_table, struct address_table, address_table_release)

/* The number of the innermost scope at an offset in the binary's file, or 0. */
uint32_t address_table_find(const struct address_table *table, uint64_t offset);
/* The same for many offsets, several times quicker, since their cache misses overlap. */
void address_table_find_many(const struct address_table *table, const uint64_t *offsets,
			     size_t count, uint32_t *scopes);
/* At an address as the linker gave it out. */
uint32_t address_table_find_linked(const struct address_table *table, uint64_t address);
/* At an offset: the function that all the others there are inlined into. */
uint32_t address_table_find_outermost(const struct address_table *table, uint64_t offset);
/* function_id() of one of its functions, which is remembered. Any thread may ask. */
uint64_t address_table_function_id(struct address_table *table, uint32_t function);
size_t address_table_memory(const struct address_table *table);

void address_table_encode(const struct address_table *table, struct buf *out);
/* Trusts nothing. -EBADMSG if damaged, -EPROTONOSUPPORT if written by a later version. */
int address_table_decode(const void *data, size_t size, struct address_table **out,
			 struct error *error);

static inline const struct table_scope *address_table_scope(const struct address_table *table,
							    uint32_t number)
{
	return &table->scopes.items[number - 1];
}

static inline const char *address_table_text(const struct address_table *table, uint32_t offset)
{
	return (const char *)table->strings.data + offset;
}
