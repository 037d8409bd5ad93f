/* One Parquet column, read a row at a time: a value, or a list of text. */
#pragma once

#include "base/rows/decoder.h"
#include "base/rows/parquet_pages.h"
#include "base/rows/thrift_tree.h"

/* What the schema says of a column. */
struct leaf {
	size_t position; /* among the file's columns */
	int64_t type;	 /* enum physical_type */
	unsigned max_repetition, max_definition;
	/* Of an integer that stands for something else; 0 where it does not. */
	int64_t ticks_per_second, decimals;
	bool is_date;
};

/* Small numbers as runs of equal ones and runs of packed bits, in any order. */
struct run_reader {
	struct cursor in;
	unsigned width; /* in bits */
	uint64_t left;	/* in this run */
	bool is_packed;
	uint64_t bits; /* the repeated number, or those read ahead */
	unsigned bit_count;
};

/* Starts as zeros but for the leaf. */
struct column_reader {
	struct leaf leaf;
	struct page_reader pages;
	struct page page;
	uint64_t entries_left; /* in the chunk's later pages */
	struct run_reader repetition, definition, codes;
	bool has_looked_ahead; /* the next entry's repetition level is read, and starts a row */
	struct buf dictionary;
	LIST(uint32_t) dictionary_offsets;
};

/* Starts on a ColumnChunk of a file of this size. */
int column_reader_begin(struct column_reader *column, const struct thrift_node *chunk, int fd,
			uint64_t file_size, struct error *error);
int column_reader_next(struct column_reader *column, struct arena *arena, struct cell *out,
		       struct error *error);
void column_reader_clear(struct column_reader *column);
