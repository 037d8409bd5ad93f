#include "detector/source/parse/outline.h"

#include "base/buf.h"
#include "base/hash.h"
#include "detector/source/limits.h"

/* Stands for a function's own name among its tokens. */
#define OWN_NAME_HASH 1

/* The state of one pass over the tokens, with what encloses the present one. */
struct sweep {
	const struct syntax *syntax;
	struct outline *outline;
	uint32_t line, line_counted_to;
	uint32_t open_functions[LIMIT_SOURCE_NESTING + 1];
	size_t depth, next_function, next_statement, next_call;
	uint32_t statement, top_statement;
	/* Of the last token outside any function: */
	uint32_t declared_by, declared_on_line;
	const char *macro; /* that its directive defines */
	bool was_in_directive, follows_function;
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return (hash ^ hash >> 29) + 1;
}

/* A literal that spans lines is the same with either kind of line end. */
static uint64_t hash_span(const char *text, struct span span)
{
	AUTO_CLEAR(buf) struct buf plain = {};

	if (!memchr(text + span.start, '\r', span_size(span)))
		return hash_bytes(text + span.start, span_size(span), 0);
	for (uint32_t at = span.start; at < span.end; at++)
		if (text[at] != '\r')
			buf_add_u8(&plain, text[at]);
	return hash_bytes(buf_text(&plain), plain.size, 0);
}

/* Of a quote, only the letters before it count, as in f"...". */
static uint64_t hash_token(const char *text, const struct token *token)
{
	struct span span = token->span;

	while (token->is_quote && span_size(span) && strchr("'\"", text[span.end - 1]))
		span.end--;
	return hash_span(text, span) + token->is_quote;
}

static const char *keep_span(struct sweep *sweep, struct span span)
{
	struct strtab *names = &sweep->outline->names;

	return strtab_get(names, strtab_add_span(names, sweep->syntax->text + span.start,
						 MIN(span_size(span), LIMIT_NAME_BYTES)));
}

static uint32_t line_at(struct sweep *sweep, uint32_t offset)
{
	for (; sweep->line_counted_to < offset; sweep->line_counted_to++)
		sweep->line += sweep->syntax->text[sweep->line_counted_to] == '\n';
	return sweep->line;
}

static void move_to_statement(struct sweep *sweep, uint32_t offset)
{
	const struct syntax_statement *statements = sweep->outline->statements.items;

	for (; sweep->next_statement < sweep->outline->statements.count &&
	       statements[sweep->next_statement].span.start <= offset;
	     sweep->next_statement++) {
		sweep->statement = (uint32_t)sweep->next_statement;
		if (statements[sweep->statement].parent == SYNTAX_NONE)
			sweep->top_statement = sweep->statement;
	}
	while (sweep->statement != SYNTAX_NONE && statements[sweep->statement].span.end <= offset)
		sweep->statement = statements[sweep->statement].parent;
	if (sweep->statement == SYNTAX_NONE)
		sweep->top_statement = SYNTAX_NONE;
}

static void open_function(struct sweep *sweep, const struct syntax_function *function,
			  uint32_t offset)
{
	struct outline *outline = sweep->outline;

	sweep->open_functions[sweep->depth++] = (uint32_t)outline->definitions.count;
	*LIST_ADD(&outline->definitions) = (struct definition){
		.name = strtab_get(&outline->names, function->name),
		.parameters = strtab_get(&outline->names, function->parameters),
		.span = { offset, function->span.end },
		.first_line = line_at(sweep, offset),
		.own_name_hash = hash_span(sweep->syntax->text, function->own_name),
		.first_statement = (uint32_t)sweep->next_statement,
	};
}

/* A function ends with its last token, not with comments that its node may take in. */
static void close_function(struct sweep *sweep, const struct token *last)
{
	struct definition *function =
		&sweep->outline->definitions.items[sweep->open_functions[--sweep->depth]];

	/* Code without semicolons puts one before a line that starts with a bracket. */
	if (last->is_layout && last->span.start > function->span.start &&
	    sweep->syntax->text[last->span.start] == ';' && last->span.start > last[-1].span.end)
		last--;
	function->span.end = last->span.end;
	function->last_line = line_at(sweep, last->span.end - 1);
	function->end_statement = (uint32_t)sweep->next_statement;
	sweep->outline->bytes += function->tokens.capacity * sizeof(*function->tokens.items) +
				 function->runs.capacity * sizeof(*function->runs.items) +
				 function->calls.capacity * sizeof(*function->calls.items);
	sweep->follows_function = true;
}

static struct definition *innermost(const struct sweep *sweep)
{
	return sweep->depth ?
		       &sweep->outline->definitions.items[sweep->open_functions[sweep->depth - 1]] :
		       NULL;
}

static void move_to_function(struct sweep *sweep, const struct token *token)
{
	const struct syntax_function *functions = sweep->syntax->functions.items;

	while (sweep->depth && innermost(sweep)->span.end <= token->span.start)
		close_function(sweep, token - 1);
	for (; sweep->next_function < sweep->syntax->functions.count &&
	       functions[sweep->next_function].span.start <= token->span.start;
	     sweep->next_function++)
		if (functions[sweep->next_function].span.end > token->span.start &&
		    sweep->depth < ARRAY_SIZE(sweep->open_functions))
			open_function(sweep, &functions[sweep->next_function], token->span.start);
}

static void add_calls(struct sweep *sweep, struct definition *function, const struct token *token,
		      uint32_t statement)
{
	const struct syntax_call *calls = sweep->syntax->calls.items;

	for (; sweep->next_call < sweep->syntax->calls.count &&
	       calls[sweep->next_call].name.start <= token->span.start;
	     sweep->next_call++)
		if (calls[sweep->next_call].name.start == token->span.start)
			*LIST_ADD(&function->calls) = (struct outline_call){
				keep_span(sweep, token->span),
				calls[sweep->next_call].loop_depth,
				statement,
			};
}

static void add_to_function(struct sweep *sweep, struct definition *function,
			    const struct token *token, uint64_t hash)
{
	bool is_inside = sweep->statement != SYNTAX_NONE &&
			 sweep->statement >= function->first_statement;
	uint32_t statement = is_inside ? sweep->statement : SYNTAX_NONE;

	if (hash == function->own_name_hash)
		hash = OWN_NAME_HASH;
	*LIST_ADD(&function->tokens) = (uint32_t)hash;
	hash += token->operator_ends;
	function->hash = mix(mix(function->hash, hash), token->statement_ends);

	/* With its depth in the hash, a statement that moves into or out of a loop is edited. */
	if (!function->runs.count ||
	    function->runs.items[function->runs.count - 1].statement != statement)
		*LIST_ADD(&function->runs) = (struct run){
			is_inside ? sweep->outline->statements.items[statement].guard_depth : 0,
			statement,
		};
	struct run *run = &function->runs.items[function->runs.count - 1];
	run->hash = mix(run->hash, hash);
	add_calls(sweep, function, token, statement);
}

/* The macro that the directive at token defines, or NULL. */
static const char *defined_macro(struct sweep *sweep, const struct token *token)
{
	const struct token *end = sweep->syntax->tokens.items + sweep->syntax->tokens.count;

	if (end - token > 2 && span_is(sweep->syntax->text, token[1].span, "define") &&
	    token[2].is_directive)
		return keep_span(sweep, token[2].span);
	return NULL;
}

/* A name before a parenthesis is a prototype or a call, which gives nothing a value. */
static const char *defined_name(struct sweep *sweep, uint32_t statement)
{
	if (statement == SYNTAX_NONE)
		return "";

	struct span name = sweep->outline->statements.items[statement].defines;
	const char *after = sweep->syntax->text + name.end;
	return after[strspn(after, " ")] == '(' ? "" : keep_span(sweep, name);
}

static bool starts_declaration(const struct sweep *sweep, const struct token *token)
{
	if (!sweep->outline->declarations.count || sweep->top_statement != sweep->declared_by)
		return true;
	return sweep->top_statement == SYNTAX_NONE &&
	       (token->starts_directive || token->is_directive != sweep->was_in_directive);
}

static void add_outside(struct sweep *sweep, const struct token *token, uint64_t hash)
{
	struct outline *outline = sweep->outline;
	uint32_t line_number = line_at(sweep, token->span.start);
	bool is_first = starts_declaration(sweep, token);

	if (token->starts_directive || !token->is_directive)
		sweep->macro = token->is_directive ? defined_macro(sweep, token) : NULL;
	if (is_first)
		LIST_ADD(&outline->declarations)->first_line = (uint32_t)outline->lines.count;
	if (is_first || line_number != sweep->declared_on_line)
		*LIST_ADD(&outline->lines) = (struct outline_line){
			.first_name = (uint32_t)outline->line_names.count,
			.defines = sweep->macro ?: defined_name(sweep, sweep->statement),
			.is_macro = sweep->macro,
		};
	if (token->is_name)
		*LIST_ADD(&outline->line_names) = keep_span(sweep, token->span);

	struct declaration *declaration =
		&outline->declarations.items[outline->declarations.count - 1];
	struct outline_line *line = &outline->lines.items[outline->lines.count - 1];
	declaration->hash = mix(declaration->hash, hash + token->operator_ends);
	declaration->end_line = (uint32_t)outline->lines.count;
	line->hash = mix(line->hash, hash + token->operator_ends);
	line->end_name = (uint32_t)outline->line_names.count;
	sweep->declared_by = sweep->top_statement;
	sweep->declared_on_line = line_number;
	sweep->was_in_directive = token->is_directive;
}

static void add_token(struct sweep *sweep, const struct token *token)
{
	const char *text = sweep->syntax->text;

	sweep->follows_function = false;
	move_to_function(sweep, token);
	move_to_statement(sweep, token->span.start);
	/* The separator after a function comes and goes with it. */
	if (token->is_layout ||
	    (sweep->follows_function && span_is_one_of(text, token->span, ", ;")))
		return;
	if (sweep->depth)
		add_to_function(sweep, innermost(sweep), token, hash_token(text, token));
	else
		add_outside(sweep, token, hash_token(text, token));
}

struct outline *outline_new(struct syntax *syntax)
{
	/* What a string costs in a table beside its text, with malloc's share. */
	const size_t name_bytes = 80;
	struct outline *outline = xcalloc(1, sizeof(*outline));
	struct sweep sweep = { syntax, outline, .statement = SYNTAX_NONE,
			       .top_statement = SYNTAX_NONE };

	outline->names = syntax->names;
	syntax->names = (struct strtab){};
	outline->statements.items = MOVE(syntax->statements.items);
	outline->statements.count = syntax->statements.count;
	LIST_EACH(token, &syntax->tokens)
		add_token(&sweep, token);
	while (sweep.depth)
		close_function(&sweep, &syntax->tokens.items[syntax->tokens.count - 1]);
	outline->bytes += sizeof(*outline) + strtab_count(&outline->names) * name_bytes +
			  syntax->statements.capacity * sizeof(*outline->statements.items) +
			  outline->definitions.capacity * sizeof(*outline->definitions.items) +
			  outline->declarations.capacity * sizeof(*outline->declarations.items) +
			  outline->lines.capacity * sizeof(*outline->lines.items) +
			  outline->line_names.capacity * sizeof(*outline->line_names.items);
	return outline;
}

uint32_t outline_token(const char *identifier)
{
	return (uint32_t)hash_span(identifier, (struct span){ 0, strlen(identifier) });
}

void outline_free(struct outline *outline)
{
	LIST_EACH(function, &outline->definitions) {
		free(function->tokens.items);
		free(function->runs.items);
		free(function->calls.items);
	}
	free(outline->definitions.items);
	free(outline->statements.items);
	free(outline->declarations.items);
	free(outline->lines.items);
	free(outline->line_names.items);
	strtab_clear(&outline->names);
	free(outline);
}
