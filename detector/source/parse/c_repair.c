#include "detector/source/parse/c_repair.h"

#include <stdatomic.h>

#include "base/log.h"
#include "base/text.h"
#include "detector/source/limits.h"
#include "detector/source/parse/c_lexer.h"
#include "detector/source/parse/language.h"
#include "detector/source/subprocess.h"

static char mark(const struct syntax *syntax, size_t at)
{
	return c_punctuation(syntax->text, &syntax->tokens, at);
}

static bool is_one_of(const struct syntax *syntax, size_t at, const char *words)
{
	return at < syntax->tokens.count &&
	       span_is_one_of(syntax->text, syntax->tokens.items[at].span, words);
}

/*
 * The brace that ends the function whose name is at `at`; tokens.count if that is no definition.
 * Braces in the parameters, in initialisers and before a catch do not end it.
 */
static size_t find_end(const struct syntax *syntax, size_t at)
{
	const struct token_list *tokens = &syntax->tokens;

	for (; at < tokens->count && mark(syntax, at) != '}'; at++) {
		char opening = mark(syntax, at);

		if (opening != '(' && opening != '{')
			continue;
		at = c_closing(syntax->text, tokens, at);
		if (opening == '{' && !is_one_of(syntax, c_next(tokens, at), ", { catch > ."))
			break;
	}
	return mark(syntax, at) == '}' ? at : tokens->count;
}

static bool has_blank_line(const char *text, struct span gap)
{
	for (const char *at = text + gap.start; (at = memchr(at, '\n', text + gap.end - at));) {
		at += 1 + strspn(at + 1, " \t\r");
		if (at >= text + gap.end)
			break;
		if (*at == '\n')
			return true;
	}
	return false;
}

/* Goes back from the name over the type and the macros around it, which a parse may leave out. */
static uint32_t find_start(const struct syntax *syntax, size_t at)
{
	const struct token *tokens = syntax->tokens.items;

	while (at && !tokens[at - 1].is_hidden && !is_one_of(syntax, at - 1, "; { } :") &&
	       !has_blank_line(syntax->text,
			       (struct span){ tokens[at - 1].span.end, tokens[at].span.start }))
		at--;
	return tokens[at].span.start;
}

static bool ends_where_its_braces_say(const struct syntax *syntax,
				      const struct syntax_function *function, size_t name)
{
	size_t end = syntax->has_errors ? find_end(syntax, name) :
					  token_at(&syntax->tokens, function->span.end - 1);

	return end < syntax->tokens.count && name < end &&
	       syntax->tokens.items[end].span.end == function->span.end;
}

/* Gives each sound function its whole head. Those inside another stay or go with it. */
static void keep_sound_functions(struct syntax *syntax)
{
	size_t kept = 0;
	uint32_t kept_to = 0, seen_to = 0;

	LIST_EACH(function, &syntax->functions) {
		size_t name = token_at(&syntax->tokens, function->own_name.start);

		if (function->own_name.start < seen_to) {
			if (kept_to == seen_to)
				syntax->functions.items[kept++] = *function;
			continue;
		}
		seen_to = function->span.end;
		if (!ends_where_its_braces_say(syntax, function, name))
			continue;
		uint32_t start = find_start(syntax, name);
		if (syntax->has_errors || start < function->span.start)
			function->span.start = MAX(start, kept_to);
		kept_to = function->span.end;
		syntax->functions.items[kept++] = *function;
	}
	syntax->functions.count = kept;
}

static bool precedes_body(const struct syntax *syntax, size_t at)
{
	/* Old-style parameters end in `;`, and a few qualifiers may follow a `)`. */
	int steps = mark(syntax, at) == ';' ? 1 : mark(syntax, at) == ')' ? 8 : 0;

	while (steps-- && !is_one_of(syntax, at = c_next(&syntax->tokens, at), "; = } ,"))
		if (mark(syntax, at) == '{')
			return true;
	return false;
}

/* Whether something like `) const {` lies outside every function. */
static bool has_hole(const struct syntax *syntax)
{
	size_t at = 0;

	LIST_EACH(function, &syntax->functions) {
		for (size_t start = token_at(&syntax->tokens, function->span.start); at < start;
		     at++)
			if (precedes_body(syntax, at))
				return true;
		at = MAX(at, token_at(&syntax->tokens, function->span.end));
	}
	for (; at < syntax->tokens.count; at++)
		if (precedes_body(syntax, at))
			return true;
	return false;
}

/* What is known of the text while ctags' lines, which are in its order, are read. */
struct filler {
	struct syntax *syntax;
	const char *scope;
	size_t parsed_count; /* the functions that were there before */
	size_t next_parsed;
	uint32_t line, line_start;
	uint32_t filled_to;
};

/* The first token of name on the given line or soon after; tokens.count if it is not there. */
static size_t find_name(struct filler *filler, uint32_t line, const char *name)
{
	const struct syntax *syntax = filler->syntax;
	const char *newline;

	for (; (newline = memchr(syntax->text + filler->line_start, '\n',
				 syntax->size - filler->line_start)) &&
	       filler->line < line;
	     filler->line++)
		filler->line_start = (uint32_t)(newline + 1 - syntax->text);

	uint32_t line_end = newline ? (uint32_t)(newline - syntax->text) : syntax->size;
	const char *word = text_starts_with(name, "operator ") ? "operator" : name + (*name == '~');
	for (size_t at = token_at(&syntax->tokens, MAX(filler->line_start, filler->filled_to));
	     at < syntax->tokens.count && syntax->tokens.items[at].span.start < line_end; at++)
		if (span_is(syntax->text, syntax->tokens.items[at].span, word) &&
		    !is_one_of(syntax, at + 1, "::"))
			return at;
	return syntax->tokens.count;
}

static bool overlaps_parsed(struct filler *filler, struct span span)
{
	const struct syntax_function *functions = filler->syntax->functions.items;

	while (filler->next_parsed < filler->parsed_count &&
	       functions[filler->next_parsed].span.end <= span.start)
		filler->next_parsed++;
	return filler->next_parsed < filler->parsed_count &&
	       functions[filler->next_parsed].span.start < span.end;
}

/* ctags calls what has no name __anon1a2b, and writes `operator <<`. */
static uint32_t add_name(struct filler *filler, char *scope, const char *name)
{
	AUTO_CLEAR(buf) struct buf text = {};
	char *state;

	buf_printf(&text, "%s%s", filler->scope, *filler->scope ? "::" : "");
	for (char *part = strtok_r(scope, ":", &state); part; part = strtok_r(NULL, ":", &state))
		if (!text_starts_with(part, "__anon") && strcmp(part, "-") != 0)
			buf_printf(&text, "%s::", part);
	if (text_starts_with(name, "operator ") && strchr("+-*/%^&|~!=<>,([", name[9]))
		buf_printf(&text, "operator%s", name + strlen("operator "));
	else
		buf_add_text(&text, name);
	return strtab_add(&filler->syntax->names, buf_text(&text));
}

/* tag is a line of LINE, NAME, SCOPE and PARAMETERS with tabs between them. */
static void add_tagged_function(struct filler *filler, char *tag)
{
	struct syntax *syntax = filler->syntax;
	uint32_t line = (uint32_t)strtoul(strsep(&tag, "\t"), NULL, 10);
	char *name = strsep(&tag, "\t"), *scope = strsep(&tag, "\t");

	if (!tag)
		return;
	size_t at = find_name(filler, line, name), end = find_end(syntax, at);
	if (end == syntax->tokens.count)
		return;

	struct span span = { find_start(syntax, at), syntax->tokens.items[end].span.end };
	if (span.start < filler->filled_to || overlaps_parsed(filler, span))
		return;
	*LIST_ADD(&syntax->functions) = (struct syntax_function){
		.span = span,
		.own_name = syntax->tokens.items[at].span,
		.name = add_name(filler, scope, name),
		.parameters = strtab_add(&syntax->names, tag),
	};
	filler->filled_to = span.end;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct syntax_function *)a)->span.start,
		       ((const struct syntax_function *)b)->span.start);
}

static int run_ctags(const char *text, size_t size, bool is_cpp, struct buf *tags,
		     struct error *error)
{
	/* --options=NONE: a .ctags file in the working folder must have no say. */
	const char *argv[] = { "ctags-universal",
			       "--quiet",
			       "--options=NONE",
			       is_cpp ? "--language-force=C++" : "--language-force=C",
			       "--kinds-C=f",
			       "--kinds-C++=f",
			       "--sort=no",
			       "-x",
			       "--_xformat=%n\t%N\t%s\t%S",
			       "/dev/stdin",
			       NULL };
	struct subprocess ctags = { argv, NULL, text, size, LIMIT_PARSE_SECONDS };
	int err = subprocess_run(&ctags, tags, error);

	argv[0] = "ctags";
	return err == -ENOENT ? subprocess_run(&ctags, tags, error) : err;
}

void c_repair_functions(struct syntax *syntax, const char *parsed_text, const char *scope,
			bool is_cpp)
{
	static atomic_flag has_warned = ATOMIC_FLAG_INIT;
	AUTO_CLEAR(buf) struct buf tags = {};
	struct error error;

	keep_sound_functions(syntax);
	if (!syntax->has_errors || !has_hole(syntax))
		return;
	if (run_ctags(parsed_text, syntax->size, is_cpp, &tags, &error)) {
		if (!atomic_flag_test_and_set(&has_warned))
			log_warn("%s; without universal-ctags, changes to some C and C++ functions "
				 "count as changes outside any function",
				 error.text);
		return;
	}

	struct filler filler = { syntax, scope, syntax->functions.count, .line = 1 };
	char *rest = buf_text(&tags);
	for (char *tag; (tag = text_next_line(&rest));)
		add_tagged_function(&filler, tag);
	mem_sort(syntax->functions.items, syntax->functions.count, sizeof(*syntax->functions.items),
		 compare_starts);
}
