#include "base/rows/reader.h"

#include <inttypes.h>
#include <string.h>

#include "base/compress.h"
#include "base/rows/convert.h"
#include "base/text.h"

/* Enough to get past the blank lines at the top of a file. */
#define SNIFFED_BYTES 4096

struct row_reader {
	char *name;
	struct row_source source;
	const struct row_decoder *decoder;
	void *state;
	struct cell *cells;
	struct value *values;
};

int row_source_fill(struct row_source *source, size_t size, struct error *error)
{
	size_t got = fread(buf_reserve(&source->pending, size), 1, size, source->stream);

	source->pending.size += got;
	source->is_at_end = got < size;
	return ferror(source->stream) ? error_from_errno(error, "cannot read it") : 0;
}

static int choose_decoder(struct row_reader *reader, struct error *error)
{
	struct buf *head = &reader->source.pending;
	AUTO_FREE char *decoded = text_decode(head->data, head->size);
	const char *text = text_trim(decoded);

	if (compress_recognise(head->data, head->size))
		return error_set(
			error, -EBADMSG,
			"it is compressed; expand it, or pipe it in and give - as the file");
	if (text_starts_with(buf_text(head), "ARROW1"))
		return error_set(error, -EBADMSG, "this is an Arrow file; save it as Parquet");
	if (*text == '[' && strchr("{]", text[1 + strspn(text + 1, " \t\n")]))
		return error_set(error, -EBADMSG,
				 "this is one JSON array; save it as JSON Lines, an object a line");
	if (*text == '{' && memchr(head->data, 0, head->size))
		return error_set(error, -EBADMSG, "JSON Lines must be UTF-8, and this is not");
	if (!*text && reader->source.is_at_end)
		return error_set(error, -ENODATA, "it is empty");
	if (text_starts_with(buf_text(head), "PAR1") || text_starts_with(buf_text(head), "PARE"))
		reader->decoder = &parquet_decoder;
	else
		reader->decoder = *text == '{' ? &jsonl_decoder : &csv_decoder;
	reader->state = xcalloc(1, reader->decoder->state_size);
	return 0;
}

int row_reader_open(const char *path, const struct column *columns, size_t column_count,
		    struct row_reader **out, struct error *error)
{
	AUTO(row_reader) struct row_reader *reader = xmalloc(sizeof(*reader));
	bool is_input = !strcmp(path, "-");

	*reader = (struct row_reader){
		.name = xstrdup(is_input ? "standard input" : path),
		.source = { .columns = columns, .column_count = column_count },
		.cells = xcalloc(column_count, sizeof(*reader->cells)),
		.values = xcalloc(column_count, sizeof(*reader->values)),
	};
	reader->source.stream = is_input ? stdin : fopen(path, "re");
	if (!reader->source.stream)
		return error_from_errno(error, "cannot open %s", path);

	int err = row_source_fill(&reader->source, SNIFFED_BYTES, error);
	err = err ?: choose_decoder(reader, error);
	if (!err && reader->decoder->open)
		err = reader->decoder->open(reader->state, &reader->source, error);
	if (err)
		return error_wrap(error, err, "%s", reader->name);
	*out = MOVE(reader);
	return 0;
}

void row_reader_free(struct row_reader *reader)
{
	if (reader->state)
		reader->decoder->clear(reader->state);
	if (reader->source.stream && reader->source.stream != stdin)
		fclose(reader->source.stream);
	buf_clear(&reader->source.pending);
	arena_clear(&reader->source.arena);
	free(reader->state);
	free(reader->cells);
	free(reader->values);
	free(reader->name);
	free(reader);
}

void row_reader_locate(const struct row_reader *reader, struct error *error)
{
	error_prefix(error, "%s: %s %" PRIu64, reader->name, reader->decoder->unit,
		     reader->source.place);
}

int row_reader_next(struct row_reader *reader, const struct value **values, struct error *error)
{
	struct row_source *source = &reader->source;

	arena_clear(&source->arena);
	memset(reader->cells, 0, source->column_count * sizeof(*reader->cells));

	int found = reader->decoder->next(reader->state, source, reader->cells, error);
	if (found < 0)
		return error_wrap(error, found, "%s", reader->name);
	for (size_t i = 0; found && i < source->column_count; i++) {
		int err = cell_convert(&reader->cells[i], source->columns[i].type, &source->arena,
				       &reader->values[i], error);

		if (err) {
			error_prefix(error, "column %s", source->columns[i].name);
			row_reader_locate(reader, error);
			return err;
		}
	}
	*values = found ? reader->values : NULL;
	return 0;
}
