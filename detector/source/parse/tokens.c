#include "detector/source/parse/tokens.h"

#include <ctype.h>

void tokens_add_words(struct token_reader *reader, uint32_t end)
{
	const char *text = reader->syntax->text;

	for (uint32_t at = reader->read_to; at < end; at++) {
		uint32_t start = at;

		while (at < end && !isspace((unsigned char)text[at]))
			at++;
		if (at > start && !span_is(text, (struct span){ start, at }, "\\"))
			LIST_ADD(&reader->syntax->tokens)->span = (struct span){ start, at };
	}
	reader->read_to = MAX(reader->read_to, end);
}

static struct token *add(struct token_reader *reader, struct span span)
{
	tokens_add_words(reader, span.start);
	reader->read_to = span.end;

	struct token *token = LIST_ADD(&reader->syntax->tokens);
	token->span = span;
	return token;
}

void tokens_add_layout(struct token_reader *reader, struct span span)
{
	add(reader, span)->is_layout = true;
}

struct token *tokens_last_since(const struct token_reader *reader, uint32_t offset)
{
	const struct token_list *tokens = &reader->syntax->tokens;

	for (size_t at = tokens->count; at-- && tokens->items[at].span.start >= offset;)
		if (!tokens->items[at].is_layout)
			return &tokens->items[at];
	return NULL;
}

static bool is_optional(const struct token_reader *reader, char mark, const struct holder *holder)
{
	if (mark == ';')
		return reader->language->has_optional_semicolons &&
		       !(holder->roles & (BIT(ROLE_LOOP) | BIT(ROLE_LOOP_CLAUSE)));
	if (mark == ',')
		return holder->roles & BIT(ROLE_OPTIONAL_COMMAS);
	return holder->only_groups && strchr("(){}", mark);
}

/* A comma before a closing bracket is layout, unless it makes a tuple of one. */
static void mark_trailing_comma(const struct token_reader *reader, struct token *bracket,
				const struct holder *holder)
{
	if (holder->commas > !!(holder->roles & BIT(ROLE_TUPLE)) &&
	    span_is(reader->syntax->text, bracket[-1].span, ","))
		bracket[-1].is_layout = true;
}

void tokens_add_leaf(struct token_reader *reader, TSNode leaf, uint32_t roles,
		     struct holder *holder)
{
	const char *text = reader->syntax->text;
	struct span span = node_span(leaf);
	bool is_mark = !ts_node_is_named(leaf);

	if (is_mark && isspace((unsigned char)text[span.start]))
		return;

	struct token *token = add(reader, span);
	token->is_name = roles & IS_NAME;
	token->is_quote = holder->roles & BIT(ROLE_STRING) && !(roles & BIT(ROLE_ATOM));
	if (!is_mark || span_size(span) > 1)
		return;
	token->is_layout = is_optional(reader, text[span.start], holder);
	holder->commas += text[span.start] == ',';
	if (strchr(")]}>", text[span.start]))
		mark_trailing_comma(reader, token, holder);
}
