#include "base/csv_cells.h"

#include <string.h>

#include "base/text.h"

struct splitter {
	struct csv_cells *cells;
	const char *at;
	char delimiter;
	size_t line;
};

/* Spaces that pasted text brings along, and the end-of-file mark of DOS tools. */
static const char *const spaces[] = { " ", "\t", "\n", "\032", "\u00a0", "\u200b", "\ufeff" };

static size_t leading_space(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
		if (*text == *spaces[i] && text_starts_with(text, spaces[i]))
			return strlen(spaces[i]);
	return 0;
}

/* Ends the cell that began at start, without the space around it, and returns where it starts. */
static size_t finish_cell(struct buf *text, size_t start)
{
	char *all = buf_text(text);
	size_t end;

	for (size_t length; (length = leading_space(all + start));)
		start += length;
	for (size_t at = end = start; at < text->size;) {
		size_t length = leading_space(all + at);

		at += MAX(length, 1);
		end = length ? end : at;
	}
	text->size = end;
	buf_add_u8(text, 0);
	return start;
}

static void add_quoted(struct splitter *in)
{
	size_t opened = in->line;

	for (in->at++; *in->at && (*in->at != '"' || in->at[1] == '"'); in->at++) {
		in->at += *in->at == '"';
		in->line += *in->at == '\n';
		buf_add_u8(&in->cells->text, (uint8_t)*in->at);
	}
	if (*in->at)
		in->at++;
	else
		in->cells->unclosed_line = opened;
}

static void add_cell(struct splitter *in, bool may_quote)
{
	const char ends[] = { in->delimiter, '\n', 0 };
	struct buf *text = &in->cells->text;
	size_t start = text->size;

	in->at += strspn(in->at, " ");
	/* ="007" is how exporters keep a spreadsheet from reading text as a number. */
	in->at += text_starts_with(in->at, "=\"");
	if (may_quote && *in->at == '"')
		add_quoted(in);

	size_t length = strcspn(in->at, ends);
	buf_add(text, in->at, length);
	in->at += length;
	*LIST_ADD(&in->cells->starts) = (uint32_t)finish_cell(text, start);
}

static bool is_rule(const char *line)
{
	size_t length = strspn(line, "-=+:|,; \t");

	return (!line[length] || line[length] == '\n') &&
	       (memmem(line, length, "---", 3) || memmem(line, length, "===", 3));
}

static void add_record(struct splitter *in)
{
	struct csv_cells *cells = in->cells;
	struct csv_record record = { cells->starts.count, (uint32_t)in->line };
	bool is_layout = is_rule(in->at);

	record.is_comment = *in->at == '#' && !text_starts_with(in->at, "#N/A");
	for (uint32_t count = 1;; count++, in->at++) {
		add_cell(in, !record.is_comment);
		if (cells->text.data[cells->starts.items[cells->starts.count - 1]])
			record.width = count;
		if (*in->at != in->delimiter)
			break;
	}
	cells->starts.count = record.first + record.width;
	if (record.width && !is_layout)
		*LIST_ADD(&cells->records) = record;
	in->at += *in->at == '\n';
	in->line++;
}

void csv_cells_split(struct csv_cells *cells, const char *text, char delimiter, size_t max_records)
{
	struct splitter in = { cells, text, delimiter, 1 };

	while (*in.at && cells->records.count < max_records)
		add_record(&in);
}

void csv_cells_clear(struct csv_cells *cells)
{
	buf_clear(&cells->text);
	free(cells->starts.items);
	free(cells->records.items);
	*cells = (struct csv_cells){};
}
