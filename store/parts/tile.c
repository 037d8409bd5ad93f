/*
 * A row is two runs of counts, in each cell's unit: the function's self time, and the time in what
 * it calls. Unlike self and inclusive time these are independent, and often one is all zeros.
 *
 * A run is predicted by spreading its sum over the cells in proportion to their CPU, which leaves
 * little more than sampling noise. The high part of each residual is a byte for zstd's Huffman
 * coder; the low bits are noise and stay raw. The shift between the two gives all busy runs about
 * the same distribution, and two more streams keep the quiet runs from diluting it. A run takes a
 * known number of bytes in each stream, so rows and cells can be skipped without decoding them.
 *
 * A chunk is these sections (base/section.h), in the order of enum stream.
 */
#include "store/parts/tile.h"

#include "base/integer.h"
#include "base/section.h"

/* Enough rows for zstd to learn from, and few enough that reading one of them is quick. */
#define CHUNK_ROWS 256
#define WEIGHT_BITS 32
/* With the 7 bits by which a field may be out of line, it still fits one 64-bit load. */
#define MAX_SHIFT 56

enum stream {
	STREAM_IDS,  /* a row's function, 8 bytes */
	STREAM_RUNS, /* a run's mode and, unless that is MODE_ZEROS, its sum in LEB128 */
	STREAM_LOW_BITS,
	STREAM_QUIET,
	STREAM_MEDIUM,
	STREAM_BUSY,
	STREAM_COUNT
};

#define BYTE_STREAMS (STREAM_COUNT - STREAM_QUIET)

enum mode {
	MODE_ZEROS,
	MODE_AS_PREDICTED,
	MODE_RESIDUALS, /* plus shift * BYTE_STREAMS, plus the stream counted from STREAM_QUIET */
};

/* Each cell's part of the tile's counts, as a binary fraction. */
static uint64_t *weigh_cells(const struct tile_head *head)
{
	uint64_t *weights = xcalloc(head->cells.count, sizeof(*weights));
	unsigned __int128 total = 0;

	for (size_t i = 0; i < head->cells.count; i++) {
		weights[i] = head->cells.items[i].cpu_ns / MAX(head->units_ns.items[i], 1);
		total += weights[i];
	}
	for (size_t i = 0; total && i < head->cells.count; i++)
		weights[i] = (uint64_t)(((unsigned __int128)weights[i] << WEIGHT_BITS) / total);
	return weights;
}

static inline uint64_t predict(uint64_t sum, uint64_t weight)
{
	/* Past 2^32 counts this wraps, which costs space but is still undone exactly. */
	return (sum * weight + (UINT64_C(1) << (WEIGHT_BITS - 1))) >> WEIGHT_BITS;
}

static size_t low_bytes(size_t cells, unsigned shift)
{
	return (cells * shift + 7) / 8;
}

/* A multiple of a number is divided by it with a shift and a product modulo 2^64. */
struct exact_divisor {
	uint64_t inverse;
	unsigned shift;
};

static struct exact_divisor exact_divisor(uint64_t number)
{
	unsigned shift = (unsigned)__builtin_ctzll(number);
	uint64_t odd = number >> shift, inverse = odd;

	/* Newton's method: 3 bits are right at first, and each round doubles them. */
	for (int round = 0; round < 5; round++)
		inverse *= 2 - odd * inverse;
	return (struct exact_divisor){ inverse, shift };
}

struct tile_writer {
	struct part *part;
	size_t cells, rows;
	uint64_t first_function;
	uint64_t *weights, *self_ns, *callees_ns;
	struct exact_divisor *units;
	bool row_has_time;
	struct buf streams[STREAM_COUNT];
};

struct tile_writer *tile_writer_new(const struct tile_head *head, struct part *part)
{
	struct tile_writer *writer = xcalloc(1, sizeof(*writer));

	tile_head_encode(head, part->kind == PART_HOST_TILE, &part->head);
	writer->part = part;
	writer->cells = head->cells.count;
	writer->weights = weigh_cells(head);
	writer->self_ns = xcalloc(writer->cells, sizeof(uint64_t));
	writer->callees_ns = xcalloc(writer->cells, sizeof(uint64_t));
	writer->units = xcalloc(writer->cells, sizeof(*writer->units));
	for (size_t i = 0; i < writer->cells; i++)
		writer->units[i] = exact_divisor(MAX(head->units_ns.items[i], 1));
	return writer;
}

void tile_writer_add(struct tile_writer *writer, uint32_t cell, uint64_t inclusive_ns,
		     uint64_t self_ns)
{
	if (cell == TILE_NO_CELL)
		return;
	writer->self_ns[cell] += self_ns;
	writer->callees_ns[cell] += inclusive_ns - self_ns;
	writer->row_has_time |= inclusive_ns != 0;
}

/* The thresholds on the mean residual were found by trial on Poisson counts. */
static unsigned choose_mode(const uint64_t *residuals, size_t count)
{
	uint64_t total = 0, any = 0;
	unsigned shift = 0;

	for (size_t i = 0; i < count; i++) {
		total += residuals[i];
		any |= residuals[i];
	}
	if (!any)
		return MODE_AS_PREDICTED;
	while (shift < MAX_SHIFT && (any >> shift > UINT8_MAX || total >> shift > 6 * count))
		shift++;
	total >>= shift;
	return MODE_RESIDUALS + shift * BYTE_STREAMS + (2 * total > count) +
	       (2 * total > 5 * count);
}

static void write_residuals(struct tile_writer *writer, const uint64_t *residuals, unsigned mode)
{
	unsigned shift = (mode - MODE_RESIDUALS) / BYTE_STREAMS, held = 0;
	struct buf *high = &writer->streams[STREAM_QUIET + (mode - MODE_RESIDUALS) % BYTE_STREAMS];
	struct buf *low = &writer->streams[STREAM_LOW_BITS];
	size_t cells = writer->cells;
	uint8_t *bytes = buf_reserve(high, cells);
	uint64_t bits = 0;

	for (size_t i = 0; i < cells; i++)
		bytes[i] = (uint8_t)(residuals[i] >> shift);
	high->size += cells;
	if (!shift)
		return;

	bytes = buf_reserve(low, low_bytes(cells, shift) + sizeof(bits));
	for (size_t i = 0; i < cells; i++) {
		bits |= (residuals[i] & ((UINT64_C(1) << shift) - 1)) << held;
		held += shift;
		memcpy(bytes, &(uint64_t){ htole64(bits) }, sizeof(bits));
		bytes += held / 8;
		bits >>= held & ~7u;
		held %= 8;
	}
	low->size += low_bytes(cells, shift);
}

/* Leaves the values zeroed for the next row. */
static void write_run(struct tile_writer *writer, uint64_t *values)
{
	size_t cells = writer->cells;
	uint64_t sum = 0, any = 0;

	for (size_t i = 0; i < cells; i++) {
		values[i] = (values[i] >> writer->units[i].shift) * writer->units[i].inverse;
		sum += values[i];
		any |= values[i];
	}
	if (!any) {
		buf_add_u8(&writer->streams[STREAM_RUNS], MODE_ZEROS);
		return;
	}
	for (size_t i = 0; i < cells; i++)
		values[i] = integer_zigzag(values[i] - predict(sum, writer->weights[i]));

	unsigned mode = choose_mode(values, cells);
	buf_add_u8(&writer->streams[STREAM_RUNS], (uint8_t)mode);
	buf_add_uleb(&writer->streams[STREAM_RUNS], sum);
	if (mode >= MODE_RESIDUALS)
		write_residuals(writer, values, mode);
	memset(values, 0, cells * sizeof(*values));
}

static void end_chunk(struct tile_writer *writer)
{
	struct chunk *chunk = LIST_ADD(&writer->part->chunks);

	chunk->first_function = writer->first_function;
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		section_write(&chunk->bytes, &writer->streams[i]);
		writer->streams[i].size = 0;
	}
	writer->rows = 0;
}

void tile_writer_end_row(struct tile_writer *writer, uint64_t function)
{
	if (!writer->row_has_time)
		return;
	writer->row_has_time = false;
	if (!writer->rows)
		writer->first_function = function;
	buf_add_u64(&writer->streams[STREAM_IDS], function);
	write_run(writer, writer->self_ns);
	write_run(writer, writer->callees_ns);
	if (++writer->rows == CHUNK_ROWS)
		end_chunk(writer);
}

void tile_writer_finish(struct tile_writer *writer)
{
	if (writer->rows)
		end_chunk(writer);
	for (size_t i = 0; i < STREAM_COUNT; i++)
		buf_clear(&writer->streams[i]);
	free(writer->weights);
	free(writer->self_ns);
	free(writer->callees_ns);
	free(writer->units);
	free(writer);
}

struct run {
	uint64_t sum;
	unsigned shift;
	const uint8_t *high, *low; /* high is NULL if there are no residuals */
};

struct tile_reader {
	const struct tile_head *head;
	size_t first, count;
	uint64_t *weights, *inclusive_ns, *self_ns;
	struct buf storage[STREAM_COUNT];
	struct cursor streams[STREAM_COUNT];
	struct run self, callees;
	bool is_damaged;
};

struct tile_reader *tile_reader_new(const struct tile_head *head, size_t first, size_t count)
{
	struct tile_reader *reader = xcalloc(1, sizeof(*reader));

	reader->head = head;
	reader->first = first;
	reader->count = count;
	reader->weights = weigh_cells(head);
	reader->inclusive_ns = xcalloc(count, sizeof(uint64_t));
	reader->self_ns = xcalloc(count, sizeof(uint64_t));
	tile_reader_open(reader, (uint8_t[STREAM_COUNT]){}, STREAM_COUNT);
	return reader;
}

void tile_reader_free(struct tile_reader *reader)
{
	for (size_t i = 0; i < STREAM_COUNT; i++)
		buf_clear(&reader->storage[i]);
	free(reader->weights);
	free(reader->inclusive_ns);
	free(reader->self_ns);
	free(reader);
}

void tile_reader_open(struct tile_reader *reader, const void *chunk, size_t size)
{
	struct cursor in = cursor_new(chunk, size);

	for (size_t i = 0; i < STREAM_COUNT; i++)
		reader->streams[i] = section_read(&in, &reader->storage[i]);
	reader->is_damaged |= in.failed;
}

static struct run next_run(struct tile_reader *reader)
{
	struct cursor *streams = reader->streams;
	size_t cells = reader->head->cells.count;
	unsigned mode = cursor_u8(&streams[STREAM_RUNS]);
	struct run run = { .sum = mode == MODE_ZEROS ? 0 : cursor_uleb(&streams[STREAM_RUNS]) };

	reader->is_damaged |= streams[STREAM_RUNS].failed;
	if (mode < MODE_RESIDUALS)
		return run;
	mode -= MODE_RESIDUALS;
	run.shift = mode / BYTE_STREAMS;
	run.high = cursor_bytes(&streams[STREAM_QUIET + mode % BYTE_STREAMS], cells);
	run.low = cursor_bytes(&streams[STREAM_LOW_BITS], low_bytes(cells, run.shift));
	reader->is_damaged |= !run.high || !run.low || run.shift > MAX_SHIFT;
	return run;
}

bool tile_reader_next(struct tile_reader *reader, uint64_t *function)
{
	if (!cursor_left(&reader->streams[STREAM_IDS]))
		return false;
	*function = cursor_u64(&reader->streams[STREAM_IDS]);
	reader->is_damaged |= reader->streams[STREAM_IDS].failed;
	reader->self = next_run(reader);
	reader->callees = next_run(reader);
	return !reader->is_damaged;
}

bool tile_reader_is_damaged(const struct tile_reader *reader)
{
	return reader->is_damaged;
}

static void read_run(const struct tile_reader *reader, struct run run, uint64_t *restrict out_ns)
{
	size_t first = reader->first, count = reader->count;
	const uint64_t *weights = reader->weights + first;
	const uint64_t *units_ns = reader->head->units_ns.items + first;
	uint64_t mask = (UINT64_C(1) << run.shift) - 1, bits;

	if (!run.high && !run.sum) {
		memset(out_ns, 0, count * sizeof(*out_ns));
		return;
	}
	for (size_t i = 0, bit = first * run.shift; i < count; i++, bit += run.shift) {
		uint64_t residual = run.high ? run.high[first + i] : 0;

		if (run.shift) {
			memcpy(&bits, run.low + bit / 8, sizeof(bits)); /* see SECTION_SLACK */
			residual = residual << run.shift | (le64toh(bits) >> bit % 8 & mask);
		}
		out_ns[i] = (predict(run.sum, weights[i]) + integer_unzigzag(residual)) *
			    units_ns[i];
	}
}

struct tile_row tile_reader_row(struct tile_reader *reader)
{
	uint64_t *inclusive_ns = reader->inclusive_ns, *self_ns = reader->self_ns, any = 0;

	read_run(reader, reader->self, self_ns);
	read_run(reader, reader->callees, inclusive_ns);
	for (size_t i = 0, count = reader->count; i < count; i++)
		any |= inclusive_ns[i] += self_ns[i];
	return (struct tile_row){ inclusive_ns, self_ns, !any };
}
