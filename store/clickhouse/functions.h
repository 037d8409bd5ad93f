/* The rows of `functions`. */
#pragma once

#include "store/clickhouse/ch.h"

/* The bits of `knows`. */
enum {
	KNOWS_FILE = 1,
	KNOWS_MODULE = 2,
	KNOWS_IS_LATE_NAME = 4, /* it stands for samples of any age, so it never expires */
};

void ch_add_function(struct buf *rows, const struct function *function, int64_t day, uint64_t stamp,
		     bool is_late_name);
void ch_insert_functions(struct ch *ch, const struct buf *rows);
/* Stores the pairs and tells every handle, unless all are known. Their new names must be stored. */
void ch_write_renames(struct ch *ch, const struct rename_pair *pairs, size_t count);
