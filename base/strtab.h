/* Interned strings, numbered in order of arrival. Number 0 is "". All zeros is an empty table. */
#pragma once

#include <stdint.h>

#include "base/idmap.h"
#include "base/mem.h"

struct strtab {
	LIST(char *) strings; /* string n is items[n - 1] */
	struct idmap by_hash;
};

void strtab_clear(struct strtab *table);
/* NULL counts as "". */
uint32_t strtab_add(struct strtab *table, const char *text);
/* For text without a terminator; it ends early at a NUL. */
uint32_t strtab_add_span(struct strtab *table, const char *text, size_t length);

/* The string lives as long as the table. */
static inline const char *strtab_get(const struct strtab *table, uint32_t number)
{
	return number ? table->strings.items[number - 1] : "";
}

/* One more than the highest number. */
static inline size_t strtab_count(const struct strtab *table)
{
	return table->strings.count + 1;
}

/* The table's own copy of text: equal strings give equal pointers. */
static inline const char *strtab_keep(struct strtab *table, const char *text)
{
	return strtab_get(table, strtab_add(table, text));
}
