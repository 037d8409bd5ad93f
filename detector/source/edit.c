#include "detector/source/edit.h"

#include <inttypes.h>
#include <string.h>

#include "detector/source/line_diff.h"

static void diff_texts(const struct function_change *change, unsigned context_lines,
		       struct diff_listener listener)
{
	line_diff(change->before.name ? change->before.text : NULL,
		  change->after.name ? change->after.text : NULL, context_lines, &listener);
}

static void count_lines(void *context, const struct hunk *hunk)
{
	struct function_change *change = context;

	change->lines_removed += (uint32_t)hunk->counts[BEFORE];
	change->lines_added += (uint32_t)hunk->counts[AFTER];
}

struct printer {
	const struct function_change *change;
	struct buf *out;
};

static uint32_t line_in_file(const struct function_version *version, int line)
{
	return version->name ? version->first_line - 1 + (uint32_t)line : 0;
}

static void print_hunk(void *context, const struct hunk *hunk)
{
	const struct printer *printer = context;
	const struct function_change *change = printer->change;

	buf_printf(printer->out, "@@ -%" PRIu32 ",%d +%" PRIu32 ",%d @@ %s\n",
		   line_in_file(&change->before, hunk->starts[BEFORE]), hunk->counts[BEFORE],
		   line_in_file(&change->after, hunk->starts[AFTER]), hunk->counts[AFTER],
		   function_change_subject(change)->name);
}

static void print_line(void *context, char mark, const char *text, size_t length)
{
	const struct printer *printer = context;

	buf_add_u8(printer->out, (uint8_t)mark);
	buf_add(printer->out, text, length);
	buf_add_u8(printer->out, '\n');
}

static void print_path(const char *marks, const struct function_version *version, struct buf *out)
{
	if (!version->name) {
		buf_printf(out, "%.4s/dev/null\n", marks);
		return;
	}
	buf_add_text(out, marks);
	for (const char *at = version->path; *at; at++)
		buf_add_u8(out, *at == '\n' ? '?' : *at);
	buf_add_u8(out, '\n');
}

void function_change_diff(const struct function_change *change, unsigned context_lines,
			  struct buf *out)
{
	print_path("--- a/", &change->before, out);
	print_path("+++ b/", &change->after, out);
	diff_texts(change, context_lines,
		   (struct diff_listener){ print_hunk, print_line,
					   &(struct printer){ change, out } });
}

/* Which statements of one version were edited. The last flag is for tokens outside them all. */
struct marks {
	const struct definition *function;
	bool *is_edited;
};

static size_t slot_of(const struct definition *function, uint32_t statement)
{
	bool is_inside = statement >= function->first_statement &&
			 statement < function->end_statement;

	return (is_inside ? statement : function->end_statement) - function->first_statement;
}

static void mark_runs(struct marks *marks, int first_line, int count)
{
	for (int i = 0; i < count; i++) {
		const struct run *run = &marks->function->runs.items[first_line - 1 + i];

		marks->is_edited[slot_of(marks->function, run->statement)] = true;
	}
}

static void mark_hunk(void *context, const struct hunk *hunk)
{
	struct marks *marks = context;

	for (enum side side = BEFORE; side <= AFTER; side++)
		mark_runs(&marks[side], hunk->starts[side], hunk->counts[side]);
}

/* A line for each run of tokens, for the caller to free; NULL if there are none. */
static char *list_runs(const struct definition *function)
{
	struct buf text = {};

	for (size_t i = 0; function && i < function->runs.count; i++)
		buf_printf(&text, "%s%" PRIx64, i ? "\n" : "", function->runs.items[i].hash);
	return text.size ? buf_take_text(&text) : NULL;
}

/* Comparing statements rather than lines keeps layout out of it. */
static void mark_edited_statements(struct marks marks[2])
{
	AUTO_FREE char *before = list_runs(marks[BEFORE].function);
	AUTO_FREE char *after = list_runs(marks[AFTER].function);

	line_diff(before, after, 0, &(struct diff_listener){ mark_hunk, NULL, marks });
}

static void mark_what_edited_heads_govern(const struct outline *outline, struct marks *marks)
{
	const struct definition *function = marks->function;
	size_t count = slot_of(function, SYNTAX_NONE);
	AUTO_FREE bool *passes_on = xcalloc(count + 1, sizeof(*passes_on));

	for (size_t i = 0; i < count; i++) {
		const struct syntax_statement *statement =
			&outline->statements.items[function->first_statement + i];
		bool is_governed = passes_on[slot_of(function, statement->parent)];

		passes_on[i] = is_governed || (statement->is_guard && marks->is_edited[i]);
		marks->is_edited[i] |= is_governed;
	}
}

static const struct call_site *list_calls(const struct marks *marks, struct change_set *set)
{
	const struct definition *function = marks->function;
	struct call_site *sites = xcalloc(function->calls.count, sizeof(*sites));

	*LIST_ADD(&set->allocations) = sites;
	for (size_t i = 0; i < function->calls.count; i++) {
		const struct outline_call *call = &function->calls.items[i];

		sites[i] =
			(struct call_site){ strtab_keep(&set->texts, call->name), call->loop_depth,
					    marks->is_edited[slot_of(function, call->statement)] };
	}
	return sites;
}

/* From the start of its line if only indentation precedes it, so that its lines stay aligned. */
static const char *keep_text(const struct candidate *candidate, struct change_set *set)
{
	const char *text = candidate->file->text;
	uint32_t start = candidate->piece->span.start + candidate->definition->span.start;
	uint32_t end = candidate->piece->span.start + candidate->definition->span.end;
	uint32_t indented = start;

	while (indented && (text[indented - 1] == ' ' || text[indented - 1] == '\t'))
		indented--;
	if (!indented || text[indented - 1] == '\n')
		start = indented;
	return strtab_get(&set->texts, strtab_add_span(&set->texts, text + start, end - start));
}

static struct function_version describe_version(const struct candidate *candidate,
						struct marks *marks, struct change_set *set)
{
	if (!candidate)
		return (struct function_version){};

	const struct definition *function = candidate->definition;
	mark_what_edited_heads_govern(candidate->piece->outline, marks);
	return (struct function_version){
		.name = candidate->name,
		.parameters = strtab_keep(&set->texts, function->parameters),
		.path = candidate->path,
		.text = keep_text(candidate, set),
		.first_line = candidate->piece->first_line + function->first_line,
		.last_line = candidate->piece->first_line + function->last_line,
		.calls = list_calls(marks, set),
		.call_count = function->calls.count,
		.hash = function->hash,
	};
}

static struct marks marks_new(const struct candidate *candidate)
{
	if (!candidate)
		return (struct marks){};
	return (struct marks){
		candidate->definition,
		xcalloc(slot_of(candidate->definition, SYNTAX_NONE) + 1, sizeof(bool)),
	};
}

void edit_describe(const struct candidate *before, const struct candidate *after,
		   struct change_set *set)
{
	struct function_change change = {
		.language = (after ?: before)->file->language->name,
		.is_renamed = before && after && strcmp(before->name, after->name) != 0,
		.is_edited = !before || !after ||
			     before->definition->hash != after->definition->hash,
	};

	if (!change.is_renamed && !change.is_edited)
		return;

	struct marks marks[2] = { marks_new(before), marks_new(after) };
	mark_edited_statements(marks);
	change.before = describe_version(before, &marks[BEFORE], set);
	change.after = describe_version(after, &marks[AFTER], set);
	diff_texts(&change, 0, (struct diff_listener){ count_lines, NULL, &change });
	*LIST_ADD(&set->functions) = change;
	for (enum side side = BEFORE; side <= AFTER; side++)
		free(marks[side].is_edited);
}
