/* JSON Lines. Blank lines, CRLF and byte order marks are passed over. */
#include <inttypes.h>
#include <string.h>

#include "base/json_stored.h"
#include "base/rows/decoder.h"
#include "base/text.h"

#define READ_BYTES (1u << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct jsonl_state {
	size_t used; /* of source->pending */
	json_t *row;
};

/* Sets *line to NULL at the end of the file. */
static int next_line(struct jsonl_state *jsonl, struct row_source *source, char **line,
		     struct error *error)
{
	struct buf *pending = &source->pending;

	for (size_t searched = 0;;) {
		char *start = buf_text(pending) + jsonl->used;
		size_t left = pending->size - jsonl->used;
		char *end = memchr(start + searched, '\n', left - searched);

		if (end || source->is_at_end) {
			size_t length = end ? (size_t)(end - start) : left;

			start[length] = 0;
			jsonl->used += length + (end != NULL);
			*line = left ? start : NULL;
			return strlen(start) < length ? error_set(error, -EBADMSG, "it has a NUL") :
							0;
		}
		if (left > ROWS_MAX_ROW_BYTES)
			return error_set(error, -EFBIG, "it is over %u MiB long",
					 ROWS_MAX_ROW_BYTES >> 20);
		memmove(pending->data, start, left);
		pending->size = searched = left;
		jsonl->used = 0;

		int err = row_source_fill(source, READ_BYTES, error);
		if (err)
			return err;
	}
}

static int parse_line(const char *line, json_t **out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf repaired = {};
	json_error_t problem;

	*out = json_load_stored(line);
	if (!*out) {
		text_add_utf8(&repaired, line, strlen(line));
		*out = json_loads(buf_text(&repaired), JSON_DECODE_INT_AS_REAL, &problem);
	}
	if (!*out)
		return error_set(error, -EBADMSG, "this is not a whole JSON object (%s)",
				 problem.text);
	return json_is_object(*out) ? 0 : error_set(error, -EBADMSG, "this is not a JSON object");
}

static struct cell read_list(const json_t *array, struct arena *arena)
{
	const char **items = ARENA_NEW(arena, const char *, json_array_size(array));
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_is_string(json_array_get(array, i)))
			items[count++] = json_string_value(json_array_get(array, i));
	return (struct cell){ COLUMN_TEXTS, value_texts(items, count) };
}

static int read_member(const json_t *row, const struct column *column, struct arena *arena,
		       struct cell *out, struct error *error)
{
	const json_t *member = json_object_get(row, column->name);

	if (!member && column->is_required)
		return error_set(error, -EBADMSG, "no column is named '%s'", column->name);
	if (json_is_object(member))
		return error_set(error, -EBADMSG, "column %s holds an object", column->name);
	if (json_is_string(member))
		*out = (struct cell){ COLUMN_TEXT, value_text(json_string_value(member)) };
	else if (json_is_integer(member))
		*out = (struct cell){ COLUMN_INTEGER, value_integer(json_integer_value(member)) };
	else if (json_is_real(member))
		*out = (struct cell){ COLUMN_NUMBER, value_number(json_real_value(member)) };
	else if (json_is_boolean(member))
		*out = (struct cell){ COLUMN_BOOLEAN, value_boolean(json_is_true(member)) };
	else if (json_is_array(member))
		*out = read_list(member, arena);
	return 0;
}

static void jsonl_clear(void *state)
{
	struct jsonl_state *jsonl = state;

	json_decref(MOVE(jsonl->row));
}

static int jsonl_next(void *state, struct row_source *source, struct cell *cells,
		      struct error *error)
{
	struct jsonl_state *jsonl = state;
	int err = 0;

	jsonl_clear(jsonl);
	while (!err && !jsonl->row) {
		char *line = NULL;

		source->place++;
		err = next_line(jsonl, source, &line, error);
		if (err)
			break;
		if (!line)
			return 0;
		line = text_trim(line + (text_starts_with(line, BYTE_ORDER_MARK) ? 3 : 0));
		if (*line)
			err = parse_line(line, &jsonl->row, error);
	}
	for (size_t i = 0; !err && i < source->column_count; i++)
		err = read_member(jsonl->row, &source->columns[i], &source->arena, &cells[i],
				  error);
	return err ? error_wrap(error, err, "line %" PRIu64, source->place) : 1;
}

const struct row_decoder jsonl_decoder = { "line", sizeof(struct jsonl_state), NULL, jsonl_next,
					   jsonl_clear };
