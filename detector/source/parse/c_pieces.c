#include "detector/source/parse/c_pieces.h"

#include "base/buf.h"
#include "detector/source/limits.h"
#include "detector/source/parse/c_lexer.h"

struct cutter {
	const char *text;
	struct token_list tokens;
	struct piece_list *out;
	uint32_t piece_start;
	uint32_t scopes[LIMIT_SOURCE_NESTING + 1];
	size_t depth;
};

static char mark(const struct cutter *cutter, size_t at)
{
	return c_punctuation(cutter->text, &cutter->tokens, at);
}

static bool is_word(const struct cutter *cutter, size_t at, const char *word)
{
	return at < cutter->tokens.count &&
	       span_is(cutter->text, cutter->tokens.items[at].span, word);
}

/* Ends the piece at `end`; the next one begins at `resume`. */
static void cut(struct cutter *cutter, uint32_t end, uint32_t resume)
{
	if (end > cutter->piece_start)
		*LIST_ADD(&cutter->out->pieces) = (struct piece){ { cutter->piece_start, end },
								  cutter->scopes[cutter->depth] };
	cutter->piece_start = resume;
}

/* Appends the name in `namespace a::b __attribute__((x)) {` and returns the token that ends it. */
static size_t read_namespace(const struct cutter *cutter, size_t at, struct buf *name)
{
	for (bool wants_name = true; (at = c_next(&cutter->tokens, at)) < cutter->tokens.count;) {
		struct span word = cutter->tokens.items[at].span;

		if (mark(cutter, at) && strchr("{};=,)", mark(cutter, at)))
			break;
		if (mark(cutter, at) == '(') {
			at = c_closing(cutter->text, &cutter->tokens, at);
		} else if (is_word(cutter, at, "::")) {
			wants_name = true;
		} else if (wants_name && !is_word(cutter, at, "inline") &&
			   mark(cutter, at + 1) != '(') {
			buf_printf(name, "%s%.*s", name->size ? "::" : "",
				   (int)MIN(span_size(word), LIMIT_LABEL_BYTES),
				   cutter->text + word.start);
			wants_name = false;
		}
	}
	return at;
}

/* Enters a namespace or `extern "C" {` that starts at `at`. Returns the last token it has read. */
static size_t enter_scope(struct cutter *cutter, size_t at)
{
	AUTO_CLEAR(buf) struct buf name = {};
	size_t keyword = at + is_word(cutter, at, "inline"), brace = at + 2;
	bool is_namespace = is_word(cutter, keyword, "namespace");

	if (!is_namespace && !(is_word(cutter, at, "extern") && is_word(cutter, at + 1, "\"C\"")))
		return at;
	buf_add_text(&name, strtab_get(&cutter->out->scopes, cutter->scopes[cutter->depth]));
	if (is_namespace)
		brace = read_namespace(cutter, keyword, &name);
	if (mark(cutter, brace) != '{' || cutter->depth == LIMIT_SOURCE_NESTING)
		return is_namespace ? brace - 1 : at;
	cutter->out->looks_like_cpp |= is_namespace;
	cut(cutter, cutter->tokens.items[at].span.start, cutter->tokens.items[brace].span.end);
	cutter->scopes[++cutter->depth] = strtab_add(&cutter->out->scopes, buf_text(&name));
	return brace;
}

/* Whether a definition ends with the token at `at`, rather than going on as in `a{1}, b{2} {`. */
static bool ends_definition(const struct cutter *cutter, size_t at)
{
	const struct token_list *tokens = &cutter->tokens;
	size_t next = c_next(tokens, at);

	if (next == tokens->count)
		return true;
	for (size_t between = at + 1; between < next; between++)
		if (!tokens->items[between].is_directive)
			return false;
	if (mark(cutter, at) == ';')
		return true;
	return !(mark(cutter, next) && strchr(",{;)>.", mark(cutter, next))) &&
	       !is_word(cutter, next, "catch") &&
	       memchr(cutter->text + tokens->items[at].span.end, '\n',
		      tokens->items[next].span.start - tokens->items[at].span.end);
}

/* Steps over the braces at `at`, cuts after them if it can, and returns the last token read. */
static size_t pass_braces(struct cutter *cutter, size_t at)
{
	at = c_closing(cutter->text, &cutter->tokens, at);
	if (mark(cutter, at + 1) == ';')
		at++;
	if (at < cutter->tokens.count && ends_definition(cutter, at))
		cut(cutter, cutter->tokens.items[at].span.end, cutter->tokens.items[at].span.end);
	return at;
}

static bool starts_cpp_declaration(const struct cutter *cutter, size_t at)
{
	return (is_word(cutter, at, "template") && mark(cutter, at + 1) == '<') ||
	       (is_word(cutter, at, "class") && !mark(cutter, at + 1)) ||
	       (is_word(cutter, at, "class") && mark(cutter, at + 2) == '{') ||
	       (is_word(cutter, at, "::") && !is_word(cutter, at - 1, "gnu"));
}

void c_cut_into_pieces(const char *text, uint32_t size, struct piece_list *out)
{
	struct cutter cutter = { .text = text, .out = out };

	c_lex(text, size, &cutter.tokens);
	for (size_t at = 0; at < cutter.tokens.count; at++) {
		const struct token *token = &cutter.tokens.items[at];

		if (token->is_hidden)
			continue;
		out->looks_like_cpp |= starts_cpp_declaration(&cutter, at);
		if (mark(&cutter, at) == '{') {
			at = pass_braces(&cutter, at);
		} else if (mark(&cutter, at) == '}' && cutter.depth) {
			cut(&cutter, token->span.start, token->span.end);
			cutter.depth--;
		} else {
			at = enter_scope(&cutter, at);
		}
	}
	cut(&cutter, size, size);
	free(cutter.tokens.items);
}

void piece_list_clear(struct piece_list *list)
{
	free(list->pieces.items);
	strtab_clear(&list->scopes);
	*list = (struct piece_list){};
}
