/* Cuts delimited text into records and cells. base/csv.h gives them their meaning. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

struct csv_record {
	size_t first; /* in starts */
	uint32_t line;
	uint32_t width;	 /* up to its last cell that is not empty */
	bool is_comment; /* it starts with # */
};

/* Blank lines, rows of empty cells and rules of dashes are left out. */
struct csv_cells {
	struct buf text;
	LIST(uint32_t) starts; /* of each cell in text */
	LIST(struct csv_record) records;
	size_t unclosed_line; /* where a quote opens that never closes; 0 if none */
};

/* text is UTF-8 with \n line ends, shorter than 2 GiB. Stops after max_records. */
void csv_cells_split(struct csv_cells *cells, const char *text, char delimiter, size_t max_records);
void csv_cells_clear(struct csv_cells *cells);

/* "" past the record's end. */
static inline const char *csv_cells_get(const struct csv_cells *cells,
					const struct csv_record *record, size_t position)
{
	if (position >= record->width)
		return "";
	return (const char *)cells->text.data + cells->starts.items[record->first + position];
}
