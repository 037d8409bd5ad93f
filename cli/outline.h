/*
 * A report that is worded once and laid out as text, as Markdown or by web/experiment/. It is a
 * JSON array of blocks, each an object with one of these members:
 *
 *   title, heading, paragraph   a text
 *   table                       {headings, rows}; a heading that starts with '>' aligns to the
 * right diff                        {caption, text}
 */
#pragma once

#include <stdio.h>

#include "base/json.h"

void outline_add(json_t *outline, const char *kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void outline_add_diff(json_t *outline, const char *caption, const char *text);
/* headings ends with NULL. Returns the table, to add cells to. */
json_t *outline_add_table(json_t *outline, const char *const *headings);
/* Adds the next cell, row by row. */
void outline_add_cell(json_t *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

void outline_write_text(const json_t *outline, FILE *stream);
/* Nothing in it is taken for markup, a link or a mention. */
void outline_write_markdown(const json_t *outline, FILE *stream);
