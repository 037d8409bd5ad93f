#include "cli/outline.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "cli/table.h"

/* A comment on a pull request holds 65,536 characters. */
#define MAX_DIFF_LINES 40

static json_t *line_of(const char *format, va_list args) __attribute__((format(printf, 1, 0)));
static json_t *line_of(const char *format, va_list args)
{
	AUTO_FREE char *text = xvasprintf(format, args);
	AUTO_FREE char *printable = text_printable(text, false);

	return json_text(printable);
}

void outline_add(json_t *outline, const char *kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(outline, json_pack("{so}", kind, line_of(format, args)));
	va_end(args);
}

void outline_add_diff(json_t *outline, const char *caption, const char *text)
{
	AUTO_FREE char *line = text_printable(caption, false), *lines = text_printable(text, true);

	json_array_append_new(outline, json_pack("{s{so so}}", "diff", "caption", json_text(line),
						 "text", json_text(lines)));
}

json_t *outline_add_table(json_t *outline, const char *const *headings)
{
	json_t *table = json_pack("{s[] s[]}", "headings", "rows");

	for (; *headings; headings++)
		json_array_append_new(json_object_get(table, "headings"), json_string(*headings));
	json_array_append_new(outline, json_pack("{so}", "table", table));
	return table;
}

void outline_add_cell(json_t *table, const char *format, ...)
{
	json_t *rows = json_object_get(table, "rows");
	json_t *row = json_array_get(rows, json_array_size(rows) - 1);
	va_list args;

	if (!row || json_array_size(row) == json_array_size(json_object_get(table, "headings")))
		json_array_append_new(rows, row = json_array());
	va_start(args, format);
	json_array_append_new(row, line_of(format, args));
	va_end(args);
}

static const char *text_at(const json_t *array, size_t i)
{
	return json_string_value(json_array_get(array, i));
}

static void write_diff_lines(const json_t *diff, const char *margin, FILE *stream)
{
	AUTO_FREE char *text = xstrdup(json_get_text(diff, "text"));
	char *rest = text, *line;

	for (int i = 0; i < MAX_DIFF_LINES && (line = text_next_line(&rest)); i++)
		fprintf(stream, "%s%s\n", margin, line);
	if (text_next_line(&rest))
		fprintf(stream, "%s[the rest is left out]\n", margin);
}

static void write_text_table(const json_t *json, FILE *stream)
{
	const json_t *headings = json_object_get(json, "headings"),
		     *rows = json_object_get(json, "rows");
	size_t columns = json_array_size(headings);
	AUTO_FREE char **capitals = xcalloc(columns + 1, sizeof(*capitals));

	for (size_t c = 0; c < columns; c++)
		for (char *at = capitals[c] = xstrdup(text_at(headings, c)); *at; at++)
			*at = (char)toupper((unsigned char)*at);

	AUTO(table) struct table *table = table_new((const char *const *)capitals);
	for (size_t i = 0; i < json_array_size(rows) * columns; i++)
		table_add(table, "%s", text_at(json_array_get(rows, i / columns), i % columns));
	table_write(table, stream);
	for (size_t c = 0; c < columns; c++)
		free(capitals[c]);
}

void outline_write_text(const json_t *outline, FILE *stream)
{
	for (size_t i = 0; i < json_array_size(outline); i++) {
		const json_t *block = json_array_get(outline, i),
			     *diff = json_object_get(block, "diff");
		const char *text = json_get_text(block, "title")	   ?:
					   json_get_text(block, "heading") ?:
					   json_get_text(block, "paragraph");
		bool follows_on = json_object_get(json_array_get(outline, i - 1), "heading") ||
				  (json_object_get(json_array_get(outline, i - 1), "paragraph") &&
				   json_object_get(block, "paragraph"));

		fputs(i && !follows_on ? "\n" : "", stream);
		if (text) {
			fprintf(stream, "%s\n", text);
		} else if (diff) {
			fprintf(stream, "%s\n", json_get_text(diff, "caption"));
			write_diff_lines(diff, "  | ", stream);
		} else {
			write_text_table(json_object_get(block, "table"), stream);
		}
	}
}

/* An escaped @ or # still mentions somebody on a forge, unless a joiner follows it. */
static void write_escaped(const char *before, const char *text, const char *after, FILE *stream)
{
	fputs(before, stream);
	for (const char *at = text; *at; at++) {
		bool starts_link = text_starts_with(at, "://") ||
				   (*at == '.' && at - text >= 3 && !strncasecmp(at - 3, "www", 3));

		if (strchr("\\`*_[]<>|~&$#!", *at))
			fputc('\\', stream);
		if (starts_link)
			fputs("&#8288;", stream);
		fputc(*at, stream);
		if (*at == '@' || *at == '#')
			fputs("&#8288;", stream);
	}
	fputs(after, stream);
}

static void write_markdown_table(const json_t *table, FILE *stream)
{
	const json_t *headings = json_object_get(table, "headings"),
		     *rows = json_object_get(table, "rows");
	size_t columns = json_array_size(headings);

	for (size_t c = 0; c < columns; c++)
		write_escaped("| ", text_at(headings, c) + (*text_at(headings, c) == '>'), " ",
			      stream);
	fputs("|\n", stream);
	for (size_t c = 0; c < columns; c++)
		fputs(*text_at(headings, c) == '>' ? "|--:" : "|---", stream);
	fputs("|\n", stream);
	for (size_t i = 0; i < json_array_size(rows) * columns; i++)
		write_escaped("| ", text_at(json_array_get(rows, i / columns), i % columns),
			      (i + 1) % columns ? " " : " |\n", stream);
}

/* The fence is longer than any run of backticks inside it. */
static void write_markdown_diff(const json_t *diff, FILE *stream)
{
	size_t length = 3;

	for (const char *at = json_get_text(diff, "text"); (at = strchr(at, '`'));
	     at += strspn(at, "`"))
		length = MAX(length, strspn(at, "`") + 1);

	AUTO_FREE char *fence = memset(xcalloc(length + 1, 1), '`', length);
	write_escaped("", json_get_text(diff, "caption"), "\n\n", stream);
	fprintf(stream, "%sdiff\n", fence);
	write_diff_lines(diff, "", stream);
	fprintf(stream, "%s\n", fence);
}

void outline_write_markdown(const json_t *outline, FILE *stream)
{
	static const char *const marks[][2] = { { "title", "### " },
						{ "heading", "#### " },
						{ "paragraph", "" } };

	for (size_t i = 0; i < json_array_size(outline); i++) {
		const json_t *block = json_array_get(outline, i);

		fputs(i ? "\n" : "", stream);
		for (size_t m = 0; m < ARRAY_SIZE(marks); m++)
			if (json_get_text(block, marks[m][0]))
				write_escaped(marks[m][1], json_get_text(block, marks[m][0]), "\n",
					      stream);
		if (json_object_get(block, "table"))
			write_markdown_table(json_object_get(block, "table"), stream);
		if (json_object_get(block, "diff"))
			write_markdown_diff(json_object_get(block, "diff"), stream);
	}
}
