/* The table of functions that Go's runtime needs for itself, and that stripping therefore keeps. */
#pragma once

#include "base/cursor.h"
#include "profile/symbols/table_builder.h"

struct go_table {
	struct cursor bytes;	     /* from the table's header on */
	struct cursor function_data; /* from the symbol go:func.* on; empty if it was not found */
	uint64_t text_start;	     /* 0 to go by the header */
};

/* Whether bytes start like a table of Go 1.18 or later. */
bool go_table_recognise(struct cursor bytes);
/* Whether the inlined calls that the table refers to are really in function_data. */
bool go_table_fits_data(const struct go_table *table);
/* Returns whether it found any function. Inlined calls are left out without function_data. */
bool go_table_cover(const struct go_table *table, struct table_builder *builder);
