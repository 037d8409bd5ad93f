#include "detector/source/edit.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "detector/source/git.h"
#include "detector/source/tally.h"

static bool has_trailing_space(struct buf *text)
{
	const char *start = buf_text(text), *end = start + text->size;

	for (const char *at = start; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
		if (at > start && at[-1] != '\n' && isspace((unsigned char)at[-1]))
			return true;
	return false;
}

/* libgit2 diffs lines; whatever is compared here is written as lines first. */
static void diff_lines(struct buf texts[2], unsigned context_lines, git_diff_hunk_cb on_hunk,
		       git_diff_line_cb on_line, void *context)
{
	/* Ignoring it makes libgit2 take half as long again, and most code has none. */
	bool has_space = has_trailing_space(&texts[BEFORE]) || has_trailing_space(&texts[AFTER]);
	const git_diff_options options = {
		.version = GIT_DIFF_OPTIONS_VERSION,
		.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC |
			 (has_space ? GIT_DIFF_IGNORE_WHITESPACE_EOL : 0),
		.context_lines = MIN(context_lines, INT32_MAX / 4),
	};

	git_prepare();
	/* With no repository and no callback that fails, this can only run out of memory. */
	if (git_diff_buffers(buf_text(&texts[BEFORE]), texts[BEFORE].size, NULL,
			     buf_text(&texts[AFTER]), texts[AFTER].size, NULL, &options, NULL, NULL,
			     on_hunk, on_line, context))
		abort();
	for (enum side side = BEFORE; side <= AFTER; side++)
		buf_clear(&texts[side]);
}

static void diff_texts(const struct function_change *change, unsigned context_lines,
		       git_diff_hunk_cb on_hunk, git_diff_line_cb on_line, void *context)
{
	struct buf texts[2] = {};

	for (enum side side = BEFORE; side <= AFTER; side++) {
		const struct function_version *version = side == BEFORE ? &change->before :
									  &change->after;

		if (!version->name)
			continue;
		buf_add_text(&texts[side], version->text);
		buf_add_u8(&texts[side], '\n');
	}
	diff_lines(texts, context_lines, on_hunk, on_line, context);
}

static int count_lines(const git_diff_delta *delta, const git_diff_hunk *hunk, void *context)
{
	struct function_change *change = context;

	change->lines_removed += (uint32_t)hunk->old_lines;
	change->lines_added += (uint32_t)hunk->new_lines;
	return 0;
}

struct printer {
	const struct function_change *change;
	struct buf *out;
};

static uint32_t line_in_file(const struct function_version *version, int line)
{
	return version->name ? version->first_line - 1 + (uint32_t)line : 0;
}

static int print_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *context)
{
	const struct printer *printer = context;
	const struct function_change *change = printer->change;

	buf_printf(printer->out, "@@ -%" PRIu32 ",%d +%" PRIu32 ",%d @@ %s\n",
		   line_in_file(&change->before, hunk->old_start), hunk->old_lines,
		   line_in_file(&change->after, hunk->new_start), hunk->new_lines,
		   function_change_subject(change)->name);
	return 0;
}

static int print_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
		      const git_diff_line *line, void *context)
{
	const struct printer *printer = context;

	buf_add_u8(printer->out, line->origin);
	buf_add(printer->out, line->content, line->content_len);
	return 0;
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
	diff_texts(change, context_lines, print_hunk, print_line, &(struct printer){ change, out });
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

static int mark_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *context)
{
	struct marks *marks = context;

	mark_runs(&marks[BEFORE], hunk->old_start, hunk->old_lines);
	mark_runs(&marks[AFTER], hunk->new_start, hunk->new_lines);
	return 0;
}

/* Comparing statements rather than lines keeps layout out of it. */
static void mark_edited_statements(struct marks marks[2])
{
	struct buf texts[2] = {};

	for (enum side side = BEFORE; side <= AFTER; side++)
		for (size_t i = 0; marks[side].function && i < marks[side].function->runs.count;
		     i++)
			buf_printf(&texts[side], "%" PRIx64 "\n",
				   marks[side].function->runs.items[i].hash);
	diff_lines(texts, 0, mark_hunk, NULL, marks);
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
	diff_texts(&change, 0, count_lines, NULL, &change);
	*LIST_ADD(&set->functions) = change;
	for (enum side side = BEFORE; side <= AFTER; side++)
		free(marks[side].is_edited);
}
