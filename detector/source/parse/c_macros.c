#include "detector/source/parse/c_macros.h"

#include <ctype.h>

#include "detector/source/parse/c_lexer.h"

/* Looking for a parenthesis that never closes must not cost a pass over the file each time. */
#define LONGEST_ARGUMENTS 256

struct rewriter {
	const char *text;
	const struct token_list *tokens;
	char *copy;
	size_t previous; /* the last token that was kept; tokens->count at first */
	size_t body_end; /* of the function that is being read; 0 outside any */
	size_t parentheses;
	bool has_parameters; /* this declaration's list of them has been passed */
};

static char mark(const struct rewriter *rewriter, size_t at)
{
	return c_punctuation(rewriter->text, rewriter->tokens, at);
}

static bool is_one_of(const struct rewriter *rewriter, size_t at, const char *words)
{
	return at < rewriter->tokens->count &&
	       span_is_one_of(rewriter->text, rewriter->tokens->items[at].span, words);
}

static bool is_word(const struct rewriter *rewriter, size_t at)
{
	if (at >= rewriter->tokens->count)
		return false;

	unsigned char first = rewriter->text[rewriter->tokens->items[at].span.start];
	return isalpha(first) || first == '_' || first >= 0x80;
}

static bool is_name(const struct rewriter *rewriter, size_t at)
{
	return at < rewriter->tokens->count && rewriter->tokens->items[at].is_name;
}

/* In capitals, or reserved like __init. */
static bool is_macro(const struct rewriter *rewriter, size_t at)
{
	struct span word = rewriter->tokens->items[at].span;

	return c_looks_like_macro(rewriter->text, word) ||
	       !strncmp(rewriter->text + word.start, "__", 2);
}

/* The last token of the word at `at` with its arguments, if it has any. */
static size_t end_of_use(const struct rewriter *rewriter, size_t at)
{
	struct token_list near = *rewriter->tokens;

	near.count = MIN(near.count, at + LONGEST_ARGUMENTS);
	size_t end = mark(rewriter, at + 1) == '(' ? c_closing(rewriter->text, &near, at + 1) : at;
	return end < near.count ? end : at;
}

static bool at_start_of_statement(const struct rewriter *rewriter)
{
	return rewriter->previous == rewriter->tokens->count ||
	       is_one_of(rewriter, rewriter->previous, "; { } : else");
}

/* Whether a type and then a declarator follow, so that the macro before `at` cannot be the type. */
static bool precedes_type(const struct rewriter *rewriter, size_t at)
{
	size_t next = c_next(rewriter->tokens, at);

	if (!is_word(rewriter, at) || is_one_of(rewriter, at, "operator"))
		return mark(rewriter, at) == '~';
	if (!is_name(rewriter, at))
		return !is_one_of(rewriter, at, "const volatile") || is_word(rewriter, next);
	while (is_one_of(rewriter, next, "::"))
		next = c_next(rewriter->tokens, c_next(rewriter->tokens, next));
	return (is_word(rewriter, next) && !is_one_of(rewriter, next, "operator")) ||
	       is_one_of(rewriter, next, "* & && <") ||
	       is_one_of(rewriter, at, "public private protected") ||
	       (is_one_of(rewriter, next, "operator") && !is_one_of(rewriter, next - 1, "::"));
}

/* Whether the macro from `at` to `end`, outside any function, stands where an attribute would. */
static bool is_attribute(const struct rewriter *rewriter, size_t at, size_t end)
{
	size_t next = c_next(rewriter->tokens, end), previous = rewriter->previous;

	if (is_one_of(rewriter, previous, "class struct union"))
		return is_word(rewriter, next) && !is_one_of(rewriter, next, "final") &&
		       is_one_of(rewriter, c_next(rewriter->tokens, next), "{ : final < ::");
	if (rewriter->has_parameters &&
	    is_one_of(rewriter, previous, ") const noexcept override final"))
		return true;
	if (precedes_type(rewriter, next))
		return true;
	/* Between the type and the name: void *NOINLINE f(. */
	return is_name(rewriter, next) && mark(rewriter, next + 1) == '(' &&
	       is_one_of(rewriter, previous, "* & void int char long bool double float unsigned");
}

static void blank(struct rewriter *rewriter, size_t first, size_t last)
{
	for (uint32_t at = rewriter->tokens->items[first].span.start;
	     at < rewriter->tokens->items[last].span.end; at++)
		if (rewriter->copy[at] != '\n')
			rewriter->copy[at] = ' ';
}

/* These return the last token they have dealt with. */
static size_t read_in_declaration(struct rewriter *rewriter, size_t at)
{
	char here = mark(rewriter, at);

	if (!rewriter->parentheses && is_name(rewriter, at) && is_macro(rewriter, at)) {
		size_t end = end_of_use(rewriter, at);

		if (is_attribute(rewriter, at, end)) {
			blank(rewriter, at, end);
			return end;
		}
	}
	if (here == '(')
		rewriter->parentheses++;
	if (here == ')' && rewriter->parentheses && !--rewriter->parentheses)
		rewriter->has_parameters |= !is_one_of(rewriter, rewriter->previous, ")");
	if (here == '{' && rewriter->has_parameters)
		rewriter->body_end = c_closing(rewriter->text, rewriter->tokens, at);
	if (here == '{' || here == '}' || here == ';') {
		rewriter->has_parameters = false;
		rewriter->parentheses = 0;
	}
	rewriter->previous = at;
	return at;
}

/* list_for_each(item, list) { becomes a loop, and CASE(OP_ADD): goes. */
static size_t read_in_body(struct rewriter *rewriter, size_t at)
{
	struct span word = rewriter->tokens->items[at].span;

	if (is_name(rewriter, at) && at_start_of_statement(rewriter)) {
		size_t end = end_of_use(rewriter, at);
		char after = end > at ? mark(rewriter, end + 1) : 0;
		AUTO_FREE char *name = after == '{' ? xstrndup(rewriter->text + word.start,
							       span_size(word)) :
						      NULL;

		if (after == ':' && is_macro(rewriter, at) &&
		    mark(rewriter, rewriter->previous) != ':') {
			blank(rewriter, at, end + 1);
			return end + 1;
		}
		if (name && span_size(word) >= strlen("while") && end > at + 2) {
			bool is_loop = strcasestr(name, "each") || strcasestr(name, "loop") ||
				       strcasestr(name, "for_") || strcasestr(name, "iter");

			blank(rewriter, at, at);
			memcpy(rewriter->copy + word.start, is_loop ? "while" : "if   ", 5);
		}
	}
	rewriter->previous = at;
	return at;
}

char *c_text_for_parser(struct syntax *syntax)
{
	struct rewriter rewriter = {
		.text = syntax->text,
		.tokens = &syntax->tokens,
		.copy = xcalloc(syntax->size + 1, 1),
		.previous = syntax->tokens.count,
	};

	for (uint32_t at = 0; at < syntax->size; at++)
		rewriter.copy[at] = syntax->text[at] == '\n' ? '\n' : ' ';
	for (size_t at = 0; at < syntax->tokens.count; at++) {
		struct token *token = &syntax->tokens.items[at];
		bool names_directive = at && token[-1].starts_directive;

		token->is_name = is_word(&rewriter, at) && !names_directive &&
				 syntax->text[token->span.end - 1] != '"' &&
				 !c_is_keyword(syntax->text, token->span);
		if (!token->is_hidden)
			memcpy(rewriter.copy + token->span.start, syntax->text + token->span.start,
			       span_size(token->span));
	}
	for (size_t at = 0; at < syntax->tokens.count; at++)
		if (!syntax->tokens.items[at].is_hidden)
			at = at < rewriter.body_end ? read_in_body(&rewriter, at) :
						      read_in_declaration(&rewriter, at);
	return rewriter.copy;
}
