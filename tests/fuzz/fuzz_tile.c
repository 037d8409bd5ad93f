/* The input is the size of a tile's head in one byte, the head, and a chunk. */
#include "base/cursor.h"
#include "store/parts/tile.h"
#include "tests/fuzz/fuzz.h"

#define CELLS 5

static void add_tile(enum part_kind kind)
{
	AUTO_CLEAR(part_list) struct part_list parts = {};
	AUTO_CLEAR(tile_head) struct tile_head head = {};
	AUTO_CLEAR(buf) struct buf seed = {};
	struct part *part = LIST_ADD(&parts);

	part->kind = kind;
	for (int64_t i = 0; i < CELLS; i++)
		tile_head_add(
			&head,
			&(struct cell){ .host = "web", 60 * i, 60 * i + 60, 60, 9000000, 900 }, 10);

	struct tile_writer *writer = tile_writer_new(&head, part);
	for (uint64_t function = 1; function < 5; function++) {
		for (uint32_t cell = 0; cell < CELLS; cell += function)
			tile_writer_add(writer, cell, 100 << (function + 2 * cell), 10 * function);
		tile_writer_end_row(writer, function);
	}
	tile_writer_finish(writer);
	buf_add_u8(&seed, part->head.size);
	buf_add(&seed, part->head.data, part->head.size);
	buf_add(&seed, part->chunks.items[0].bytes.data, part->chunks.items[0].bytes.size);
	fuzz_add(seed.data, seed.size);
}

void fuzz_seed(void)
{
	add_tile(PART_STEP_TILE);
	add_tile(PART_HOST_TILE);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO_CLEAR(tile_head) struct tile_head head = {};
	struct cursor in = cursor_new(data, size), first = cursor_part(&in, cursor_u8(&in));

	if (tile_head_decode(&head, first.at, cursor_left(&first)) || !head.cells.count)
		return;

	size_t skipped = size % head.cells.count;
	AUTO(tile_reader)
	struct tile_reader *reader = tile_reader_new(&head, skipped, head.cells.count - skipped);
	tile_reader_open(reader, in.at, cursor_left(&in));
	for (uint64_t function; tile_reader_next(reader, &function);)
		tile_reader_row(reader);
}
