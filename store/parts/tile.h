/* The rows of a tile, ordered by function id and cut into chunks that can be read alone. */
#pragma once

#include "store/parts/part.h"
#include "store/parts/tile_head.h"

struct tile_writer;

/* Encodes the head into the part, whose kind is set. Both must outlive the writer. */
struct tile_writer *tile_writer_new(const struct tile_head *head, struct part *part);
/* Adds to one cell of the next row. TILE_NO_CELL is ignored. */
void tile_writer_add(struct tile_writer *writer, uint32_t cell, uint64_t inclusive_ns,
		     uint64_t self_ns);
/* Ends that row, which is left out if it is empty. Functions must come in ascending order. */
void tile_writer_end_row(struct tile_writer *writer, uint64_t function);
/* Completes the part and frees the writer. */
void tile_writer_finish(struct tile_writer *writer);

struct tile_reader;

/* Reads `count` cells from `first` on. The head must outlive the reader. */
struct tile_reader *tile_reader_new(const struct tile_head *head, size_t first, size_t count);
void tile_reader_free(struct tile_reader *reader);
DEFINE_AUTO(tile_reader, struct tile_reader, tile_reader_free)

/* Starts on a chunk, whose bytes are not needed afterwards. */
void tile_reader_open(struct tile_reader *reader, const void *chunk, size_t size);
/* Moves to the chunk's next row. False after the last, or once damage has been found. */
bool tile_reader_next(struct tile_reader *reader, uint64_t *function);
bool tile_reader_is_damaged(const struct tile_reader *reader);

struct tile_row {
	const uint64_t *inclusive_ns, *self_ns;
	bool is_empty;
};

/* Decodes the present row. The arrays last until the next call. */
struct tile_row tile_reader_row(struct tile_reader *reader);
