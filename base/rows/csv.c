/*
 * CSV as in RFC 4180, with \n line ends and a header of plain words. Text is always quoted, so an
 * empty field is null and "" is empty text. A list is a JSON array.
 *
 * Text that a spreadsheet could take for a formula gets an apostrophe in front, and so does text
 * that starts with one: removing one leading apostrophe from every text cell restores them all.
 */
#include <string.h>

#include "base/rows/encoder.h"
#include "base/rows/literal.h"
#include "base/text.h"

struct csv_state {
	const struct row_layout *layout;
	struct buf list;
};

static bool needs_guard(const char *text)
{
	/* Spreadsheets may skip spaces before a formula, and some take full-width signs. */
	static const char *const wide_starts[] = {
		"\uff1d", "\uff0b", "\uff0d", "\uff20",	  "\u2212",
		"\u00a0", "\u3000", "\ufeff", "\xe2\x80", /* U+2000 to U+203F: more spaces, and
							     dashes */
	};
	uint8_t first = (uint8_t)*text;

	for (size_t i = 0; first >= 0x80 && i < ARRAY_SIZE(wide_starts); i++)
		if (text_starts_with(text, wide_starts[i]))
			return true;
	return first && (first <= ' ' || strchr("=+-@'", first));
}

static void add_quoted(struct buf *out, const char *text)
{
	buf_add_u8(out, '"');
	if (needs_guard(text))
		buf_add_u8(out, '\'');
	for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
		buf_add(out, text, (size_t)(quote + 1 - text));
		buf_add_u8(out, '"');
	}
	buf_add_text(out, text);
	buf_add_u8(out, '"');
}

static void *csv_begin(const struct row_layout *layout, struct buf *out)
{
	for (size_t i = 0; i < layout->column_count; i++) {
		buf_add_text(out, layout->columns[i].name);
		buf_add_u8(out, i + 1 < layout->column_count ? ',' : '\n');
	}
	return xmemdup(&(struct csv_state){ layout }, sizeof(struct csv_state));
}

static void add_cell(struct csv_state *csv, enum column_type type, const struct value *value,
		     struct buf *out)
{
	if (type == COLUMN_TEXT) {
		add_quoted(out, value->text);
	} else if (type == COLUMN_TEXTS) {
		csv->list.size = 0;
		literal_add(&csv->list, type, value);
		add_quoted(out, buf_text(&csv->list));
	} else {
		literal_add(out, type, value);
	}
}

static void csv_add(void *state, const struct value *values, struct buf *out)
{
	struct csv_state *csv = state;

	for (size_t i = 0; i < csv->layout->column_count; i++) {
		if (values[i].is_set)
			add_cell(csv, csv->layout->columns[i].type, &values[i], out);
		buf_add_u8(out, i + 1 < csv->layout->column_count ? ',' : '\n');
	}
}

static void csv_free(void *state)
{
	struct csv_state *csv = state;

	buf_clear(&csv->list);
	free(csv);
}

const struct row_encoder csv_encoder = { "text/csv; charset=utf-8", csv_begin, csv_add, NULL,
					 csv_free };
