/* Aligned columns on standard output. */
#pragma once

#include <stdio.h>

#include "base/mem.h"

struct table;

/* headings ends with NULL. One that starts with '>' marks a column aligned to the right. */
struct table *table_new(const char *const *headings);
void table_free(struct table *table);
DEFINE_AUTO(table, struct table, table_free)

/* Adds the next cell, row by row. Control characters are masked. */
void table_add(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* A fraction as a percentage with at least three significant digits; "-" for NAN. */
void table_add_percent(struct table *table, double fraction);
void table_print(const struct table *table);
void table_write(const struct table *table, FILE *stream);
