#include "cli/prediction_text.h"

#include <string.h>

#include "base/buf.h"
#include "base/text.h"
#include "cli/cells.h"

/* No table row starts after this. GitHub refuses a comment of more than 65,536 characters. */
#define MARKDOWN_BYTES 50000
#define MARKDOWN_NAME_BYTES 200
#define LISTED_EDITS 8
#define LISTED_LINES 5
#define LISTED_PATHS 10

/* Appends a name or a path from the repository. */
typedef void quoter(struct buf *out, const char *text);

static void add_plain(struct buf *out, const char *text)
{
	AUTO_FREE char *printable = text_printable(text, false);

	buf_add_text(out, printable);
}

/* A code span for a table's cell. A backtick, or a backslash before a bar, could end either. */
static void add_code(struct buf *out, const char *text)
{
	size_t length = strnlen(text, MARKDOWN_NAME_BYTES);

	while ((text[length] & 0xc0) == 0x80)
		length--;

	AUTO_FREE char *start = xstrndup(text, length);
	AUTO_FREE char *printable = text_printable(start, false);
	buf_add_u8(out, '`');
	for (const char *at = printable; *at; at++) {
		if (*at == '|')
			buf_add_u8(out, '\\');
		buf_add_u8(out, *at == '`' ? '\'' : *at == '\\' && at[1] == '|' ? '/' : *at);
	}
	buf_add_text(out, text[length] ? "...`" : "`");
}

static void add_edit(struct buf *out, const json_t *edit, quoter *quote)
{
	const json_t *lines = json_object_get(edit, "lines");
	const char *replacement = json_get_text(edit, "replacement");
	size_t count = json_array_size(lines);

	buf_printf(out, "%s%s", replacement ? "replacing " : "removing ",
		   json_has_text(edit, "kind", "import") ? "" :
		   count > 1				 ? "the calls of " :
							   "the call of ");
	quote(out, json_get_text(edit, "name"));
	if (json_is_true(json_object_get(edit, "in_loop")))
		buf_add_text(out, " in a loop");
	for (size_t i = 0; i < MIN(count, LISTED_LINES); i++)
		buf_printf(out, "%s%lld",
			   i	     ? ", " :
			   count > 1 ? " (lines " :
				       " (line ",
			   json_integer_value(json_array_get(lines, i)));
	buf_add_text(out, count > LISTED_LINES ? ", ...)" : ")");
	if (replacement) {
		buf_add_text(out, " with ");
		quote(out, replacement);
	}
}

static void add_reason(struct buf *out, const json_t *counterfactual, quoter *quote)
{
	const json_t *edits = json_object_get(counterfactual, "edits");
	bool is_exhaustive = json_is_true(json_object_get(counterfactual, "exhaustive"));
	size_t count = json_array_size(edits);

	if (json_is_null(counterfactual)) {
		buf_add_text(out,
			     "Flagged for its size or its place; this model does not read code.");
		return;
	}
	if (!count) {
		buf_printf(out, "No added call or import %s the flag.",
			   is_exhaustive ? "accounts for" : "was found that accounts for");
		return;
	}
	buf_printf(out, "Would pass, at %.2f, after ", json_get_measure(counterfactual, "risk"));
	for (size_t i = 0; i < MIN(count, LISTED_EDITS); i++) {
		buf_add_text(out, i ? " and " : "");
		add_edit(out, json_array_get(edits, i), quote);
	}
	if (count > LISTED_EDITS)
		buf_printf(out, " and %zu more", count - LISTED_EDITS);
	buf_add_text(out, is_exhaustive ? "." : "; fewer may do.");
}

static void add_headline(struct buf *out, const json_t *prediction)
{
	const json_t *model = json_object_get(prediction, "model");
	size_t count = json_array_size(json_object_get(prediction, "functions"));
	int64_t flagged = json_get_integer(prediction, "flagged");

	if (count && !text_starts_with(json_get_text(model, "verdict"), "better"))
		buf_add_text(out, "No verdict: the model is not known to beat chance");
	else if (json_has_text(prediction, "verdict", "inconclusive"))
		buf_add_text(out, "No verdict: some changes cannot be judged");
	else if (!count)
		buf_add_text(out, "There is no changed function to judge");
	else
		buf_printf(out, "%lld of %zu changed function%s %s %s", (long long)flagged, count,
			   count == 1 ? "" : "s", flagged == 1 ? "is" : "are",
			   json_get_measure(prediction, "target_recall") > 0 ?
				   "worth a performance test" :
				   "flagged as a possible CPU regression");
}

/* Ends the sentence about the threshold with what is known of it. */
static void add_reliability(struct buf *out, const json_t *model, double recall)
{
	if (json_has_text(model, "verdict", "too_few_regressions"))
		buf_add_text(out, ". Its data had too few regressions to measure it.");
	else if (json_has_text(model, "verdict", "chance"))
		buf_add_text(out, ". On held-out changes it was not shown to beat chance.");
	else if (recall > json_get_measure(model, "highest_recall"))
		buf_printf(
			out,
			". Its data had too few regressions to aim at keeping %.4g%%; expect %.1f%%.",
			100 * recall, 100 * json_get_measure(model, "highest_recall"));
	else if (recall > 0)
		buf_printf(out, ", which aims to keep %.4g%% of regressions.", 100 * recall);
	else if (json_get_measure(model, "precision") >= 0)
		buf_printf(out,
			   ". On held-out changes to hot code it caught %.0f%% of the regressions, "
			   "and %.0f%% of its flags were right.",
			   100 * json_get_measure(model, "recall"),
			   100 * json_get_measure(model, "precision"));
	else
		buf_add_text(out, ". On held-out changes it flagged nothing.");
}

static void add_unjudged(struct buf *out, const json_t *paths, quoter *quote)
{
	size_t count = json_array_size(paths);

	for (size_t i = 0; i < MIN(count, LISTED_PATHS); i++) {
		buf_add_text(
			out,
			i ? ", " :
			    "\nNot judged, being outside any function that can be read: changes in ");
		quote(out, json_string_value(json_array_get(paths, i)));
	}
	if (count > LISTED_PATHS)
		buf_printf(out, " and %zu more", count - LISTED_PATHS);
	buf_add_text(out, count ? "." : "");
}

static void add_record(struct buf *out, const json_t *prediction, quoter *quote)
{
	const json_t *model = json_object_get(prediction, "model");

	buf_add_text(out, "The model ");
	quote(out, json_get_text(model, "name"));
	buf_printf(out, " flags a risk of %.2f or more", json_get_measure(prediction, "threshold"));
	add_reliability(out, model, json_get_measure(prediction, "target_recall"));
	if (json_has_text(model, "name", "size"))
		buf_add_text(out, " It only counts changed lines.");
	else if (json_has_text(model, "verdict", "better_than_chance"))
		buf_add_text(out, " It is not shown to beat counting changed lines.");
	add_unjudged(out, json_object_get(prediction, "unjudged_paths"), quote);
}

static bool is_flagged(const json_t *function)
{
	return json_is_true(json_object_get(function, "flagged"));
}

static char *place_of(const json_t *function)
{
	return xasprintf("%s:%lld", json_get_text(function, "path"),
			 (long long)json_get_integer(function, "line"));
}

static void add_cells(struct table *table, const json_t *function)
{
	AUTO_FREE char *place = place_of(function);

	cell_number(table, function, "risk", 2);
	table_add(table, "%s", is_flagged(function) ? "yes" : "no");
	cell_text(table, function, "function");
	table_add(table, "%s", place);
}

void prediction_print(const json_t *prediction)
{
	const json_t *functions = json_object_get(prediction, "functions");
	AUTO_CLEAR(buf) struct buf text = {};

	print_rows(functions, (const char *[]){ ">RISK", "FLAGGED", "FUNCTION", "PLACE", NULL },
		   add_cells);
	for (size_t i = 0; is_flagged(json_array_get(functions, i)); i++) {
		const json_t *function = json_array_get(functions, i);

		buf_add_text(&text, i ? "" : "\n");
		add_plain(&text, json_get_text(function, "function"));
		buf_add_text(&text, ": ");
		add_reason(&text, json_object_get(function, "counterfactual"), add_plain);
		buf_add_u8(&text, '\n');
	}
	buf_add_text(&text, json_array_size(functions) ? "\n" : "");
	add_headline(&text, prediction);
	buf_add_text(&text, ".\n");
	add_record(&text, prediction, add_plain);
	puts(buf_text(&text));
}

static void add_row(struct buf *out, const json_t *function)
{
	AUTO_FREE char *place = place_of(function);

	buf_printf(out, "| %.2f | ", json_get_measure(function, "risk"));
	add_code(out, json_get_text(function, "function"));
	buf_add_text(out, " | ");
	add_code(out, place);
	if (is_flagged(function)) {
		buf_add_text(out, " | ");
		add_reason(out, json_object_get(function, "counterfactual"), add_code);
	}
	buf_add_text(out, " |\n");
}

/* Of the functions from `first` to `end`, which are all flagged or all not. */
static void add_table(struct buf *out, const json_t *functions, size_t first, size_t end)
{
	buf_add_text(out, is_flagged(json_array_get(functions, first)) ?
				  "| Risk | Function | Place | Why |\n|--:|---|---|---|\n" :
				  "| Risk | Function | Place |\n|--:|---|---|\n");
	for (; first < end && out->size < MARKDOWN_BYTES; first++)
		add_row(out, json_array_get(functions, first));
	if (first < end)
		buf_printf(out, "\nAnd %zu more.\n", end - first);
	buf_add_u8(out, '\n');
}

void prediction_print_markdown(const json_t *prediction)
{
	const json_t *functions = json_object_get(prediction, "functions");
	size_t count = json_array_size(functions);
	size_t flagged = (size_t)json_get_integer(prediction, "flagged");
	AUTO_CLEAR(buf) struct buf text = {};

	buf_add_text(&text, "### ");
	add_headline(&text, prediction);
	buf_add_text(&text, "\n\n");
	if (flagged)
		add_table(&text, functions, 0, flagged);
	if (flagged < count) {
		buf_printf(&text, "<details><summary>%zu not flagged</summary>\n\n",
			   count - flagged);
		add_table(&text, functions, flagged, count);
		buf_add_text(&text, "</details>\n\n");
	}
	add_record(&text, prediction, add_code);
	puts(buf_text(&text));
}
