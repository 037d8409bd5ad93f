#include "base/rows/writer.h"

#include <assert.h>
#include <fcntl.h>
#include <nettle/sha2.h>
#include <string.h>

#include "base/hash.h"
#include "base/rows/encoder.h"
#include "base/text.h"

/* Few system calls, yet still in the cache when it is hashed. */
#define FLUSH_BYTES (256u << 10)
/* The disk is set to work this often, or it would all be left to the final fsync. */
#define WRITEBACK_BYTES (32u << 20)

static const char *const format_names[] = { "jsonl", "csv", "parquet", NULL };
static const struct row_encoder *const encoders[] = { &jsonl_encoder, &csv_encoder,
						      &parquet_encoder };

struct row_writer {
	struct row_layout layout;
	const struct row_encoder *encoder;
	void *state;
	struct value *row;    /* the caller's, with its text repaired */
	LIST(void *) repairs; /* what that took */
	struct buf pending;
	FILE *stream;
	struct sha256_ctx digest;
	struct row_totals totals;
};

int parse_row_format(const char *text, void *field, struct error *error)
{
	int format = parse_choice(text, format_names, error);

	if (format < 0)
		return format;
	*(enum row_format *)field = format;
	return 0;
}

const char *row_format_name(enum row_format format)
{
	return format_names[format];
}

const char *row_format_media_type(enum row_format format)
{
	return encoders[format]->media_type;
}

bool row_format_of_path(const char *path, enum row_format *out)
{
	const char *dot = strrchr(path, '.');

	return dot && !parse_row_format(dot + 1, out, NULL);
}

struct row_writer *row_writer_new(const struct row_layout *layout, FILE *stream)
{
	struct row_writer *writer = xmalloc(sizeof(*writer));

	*writer = (struct row_writer){
		.layout = *layout,
		.encoder = encoders[layout->format],
		.row = xcalloc(layout->column_count, sizeof(*writer->row)),
		.stream = stream,
	};
	sha256_init(&writer->digest);
	writer->state = writer->encoder->begin(&writer->layout, &writer->pending);
	return writer;
}

void row_writer_free(struct row_writer *writer)
{
	writer->encoder->free(writer->state);
	buf_clear(&writer->pending);
	free(writer->repairs.items);
	free(writer->row);
	free(writer);
}

static const char *repair_text(struct row_writer *writer, const char *text)
{
	size_t size = strlen(text);
	struct buf repaired = {};

	if (text_is_utf8(text, size))
		return text;
	text_add_utf8(&repaired, text, size);
	return *LIST_ADD(&writer->repairs) = buf_take_text(&repaired);
}

static struct value repair_value(struct row_writer *writer, const struct column *column,
				 struct value value)
{
	assert(value.is_set || !column->is_required);
	if (value.is_set && column->type == COLUMN_TEXT)
		return value_text(repair_text(writer, value.text));
	if (!value.is_set || column->type != COLUMN_TEXTS)
		return value;

	const char **items = xcalloc(value.texts.count, sizeof(*items));
	*LIST_ADD(&writer->repairs) = items;
	for (size_t i = 0; i < value.texts.count; i++)
		items[i] = repair_text(writer, value.texts.items[i]);
	return value_texts(items, value.texts.count);
}

static int flush(struct row_writer *writer, struct error *error)
{
	struct buf *pending = &writer->pending;

	if (!pending->size)
		return 0;
	sha256_update(&writer->digest, pending->size, pending->data);
	errno = EIO; /* A custom stream may fail without setting it. */
	if (fwrite(pending->data, pending->size, 1, writer->stream) != 1)
		return error_from_errno(error, "cannot write the output");
	/* This fails on anything but a file, and does no harm. */
	if (writer->totals.bytes % WRITEBACK_BYTES + pending->size >= WRITEBACK_BYTES)
		sync_file_range(fileno(writer->stream), 0, 0, SYNC_FILE_RANGE_WRITE);
	writer->totals.bytes += pending->size;
	pending->size = 0;
	return 0;
}

int row_writer_add(struct row_writer *writer, const struct value *values, struct error *error)
{
	for (size_t i = 0; i < writer->layout.column_count; i++)
		writer->row[i] = repair_value(writer, &writer->layout.columns[i], values[i]);
	writer->encoder->add(writer->state, writer->row, &writer->pending);
	writer->totals.rows++;
	while (writer->repairs.count)
		free(writer->repairs.items[--writer->repairs.count]);
	return writer->pending.size < FLUSH_BYTES ? 0 : flush(writer, error);
}

int row_writer_finish(struct row_writer *writer, struct row_totals *totals, struct error *error)
{
	uint8_t digest[SHA256_DIGEST_SIZE];

	if (writer->encoder->end)
		writer->encoder->end(writer->state, &writer->pending);

	int err = flush(writer, error);
	if (err)
		return err;
	sha256_digest(&writer->digest, sizeof(digest), digest);
	*totals = writer->totals;
	hex_format(digest, sizeof(digest), totals->sha256);
	return 0;
}
