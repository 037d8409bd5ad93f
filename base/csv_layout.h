/* Finds, from its first rows, how a table is laid out. Part of base/csv.h. */
#pragma once

#include "base/csv.h"
#include "base/csv_cells.h"

#define CSV_ABSENT SIZE_MAX

struct csv_layout {
	char delimiter;
	size_t header;	   /* among the records; CSV_ABSENT if there is none */
	size_t first_row;  /* likewise */
	size_t width;	   /* of the header, or of the usual row */
	size_t *positions; /* of each wanted column, or CSV_ABSENT; the caller frees them */
};

/* A `sep=` line is overwritten with blanks. -EBADMSG if a required column is missing. */
int csv_layout_find(char *text, const struct csv_options *options, struct csv_layout *out,
		    struct error *error);
