/* Members of a JSON answer as the next cell of a table. What is missing shows as "-". */
#pragma once

#include "base/json.h"
#include "cli/table.h"

void cell_text(struct table *table, const json_t *row, const char *key);
void cell_percent(struct table *table, const json_t *row, const char *key);
void cell_number(struct table *table, const json_t *row, const char *key, int decimals);
/* The function's name, with its variant where that tells it from others. */
void cell_function(struct table *table, const json_t *row);

/* Prints an array with a line for each item, or nothing if it is empty. */
void print_rows(const json_t *rows, const char *const *headings,
		void (*add_cells)(struct table *table, const json_t *row));
