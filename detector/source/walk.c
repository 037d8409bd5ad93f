#include "detector/source/walk.h"

#include <ctype.h>

#include "detector/source/limits.h"

#define BIT(role) (1u << (role))
/* Not in the descriptions, since every grammar calls its names ...identifier. */
#define IS_NAME BIT(ROLE_COUNT)
/* A declaration's name is a few levels down; a long chain of operators is not worth following. */
#define LONGEST_DESCENT 12

enum field_kind {
	FIELD_OTHER,
	FIELD_BODY, /* what a loop or branch governs */
	FIELD_ONCE, /* what a loop evaluates only once */
};

/* What holds for a node and is handed down to its children. */
struct level {
	uint32_t roles;
	uint32_t scope, outer_scope; /* in syntax->names */
	uint32_t nesting;	     /* of scopes */
	uint32_t statement;
	uint32_t loop_depth, guard_depth;
	uint32_t prefix_start; /* of the attributes before the next child, or SYNTAX_NONE */
	struct span last_name; /* the child before the next, if it is a name */
	bool is_in_function, is_function, is_statement;
};

struct walker {
	const struct grammar *grammar;
	const struct language *language;
	const char *text;
	struct syntax *syntax;
	LIST(TSNode) ancestors;
	LIST(struct level) levels; /* one more than ancestors: the first is the file's */
	struct naming naming;
	struct buf name;
	uint32_t read_to;	    /* the end of the last token or comment */
	uint32_t last_function_end; /* of the last one that was left */
};

static bool is_listed(const char *word, const char *words)
{
	return word && span_is_one_of(word, (struct span){ 0, strlen(word) }, words);
}

void grammar_init(struct grammar *grammar, const struct language *language)
{
	const TSLanguage *tables = language->grammar();
	uint32_t field_count = ts_language_field_count(tables);

	grammar->language = language;
	grammar->symbol_count = ts_language_symbol_count(tables);
	grammar->roles = xcalloc(grammar->symbol_count, sizeof(*grammar->roles));
	for (uint32_t symbol = 0; symbol < grammar->symbol_count; symbol++) {
		const char *type = ts_language_symbol_name(tables, symbol);

		if (ts_language_symbol_type(tables, symbol) != TSSymbolTypeRegular)
			continue;
		for (int role = 0; role < ROLE_COUNT; role++)
			grammar->roles[symbol] |= is_listed(type, language->roles[role]) << role;
		if (strstr(type, "identifier"))
			grammar->roles[symbol] |= IS_NAME;
	}
	grammar->fields = xcalloc(field_count + 1, 1);
	for (uint32_t field = 1; field <= field_count; field++) {
		const char *name = ts_language_field_name_for_id(tables, field);

		if (is_listed(name, "body consequence alternative"))
			grammar->fields[field] = FIELD_BODY;
		if (is_listed(name, "initializer init right value"))
			grammar->fields[field] = FIELD_ONCE;
	}
}

void grammar_clear(struct grammar *grammar)
{
	free(grammar->roles);
	free(grammar->fields);
}

static uint32_t roles_of(const struct walker *walker, TSNode node)
{
	TSSymbol symbol = ts_node_is_null(node) ? UINT16_MAX : ts_node_symbol(node);

	return symbol < walker->grammar->symbol_count ? walker->grammar->roles[symbol] : 0;
}

static struct level *innermost(const struct walker *walker)
{
	return &walker->levels.items[walker->levels.count - 1];
}

/* Text that no leaf covers: the inside of some literals, prose, and what the parser gave up on. */
static void add_words_up_to(struct walker *walker, uint32_t end)
{
	const char *text = walker->syntax->text;

	for (uint32_t at = walker->read_to; at < end; at++) {
		uint32_t start = at;

		while (at < end && !isspace((unsigned char)text[at]))
			at++;
		if (at > start && !span_is(text, (struct span){ start, at }, "\\"))
			LIST_ADD(&walker->syntax->tokens)->span = (struct span){ start, at };
	}
	walker->read_to = MAX(walker->read_to, end);
}

/* Formatters add and remove the comma before a closing bracket. */
static void drop_trailing_comma(struct walker *walker)
{
	struct token_list *tokens = &walker->syntax->tokens;
	TSNode list = walker->ancestors.items[walker->ancestors.count - 1];
	uint32_t single = node_is(list, "subscript") ? 2 : 1;

	if (tokens->count && span_is(walker->text, tokens->items[tokens->count - 1].span, ",") &&
	    !(innermost(walker)->roles & BIT(ROLE_TUPLE) &&
	      ts_node_named_child_count(list) == single))
		tokens->count--;
}

static void add_token(struct walker *walker, TSNode node, struct span span, uint32_t roles)
{
	char first = walker->text[span.start];

	add_words_up_to(walker, span.start);
	walker->read_to = span.end;
	if (!ts_node_is_named(node)) {
		if (isspace((unsigned char)first))
			return;
		if (first == ';' && walker->language->has_optional_semicolons &&
		    !(innermost(walker)->roles & (BIT(ROLE_LOOP) | BIT(ROLE_LOOP_CLAUSE))))
			return;
		if (span_size(span) == 1 && strchr(")]}>", first))
			drop_trailing_comma(walker);
	}
	*LIST_ADD(&walker->syntax->tokens) = (struct token){ span, .is_name = roles & IS_NAME };
}

/* Follows the first of the fields that each node has, down to a leaf. */
static struct span find_name(const struct walker *walker, TSNode node, const char *const *fields,
			     bool tries_first_child)
{
	for (int step = 0; step < LONGEST_DESCENT && !ts_node_is_null(node); step++) {
		TSNode next = {};

		if (!ts_node_child_count(node))
			return roles_of(walker, node) & IS_NAME ? node_span(node) : (struct span){};
		for (const char *const *field = fields; *field && ts_node_is_null(next); field++)
			next = node_field(node, *field);
		node = ts_node_is_null(next) && tries_first_child ? ts_node_named_child(node, 0) :
								    next;
	}
	return (struct span){};
}

static void add_call(struct walker *walker, struct span name, const struct level *level)
{
	if (span_size(name))
		*LIST_ADD(&walker->syntax->calls) = (struct syntax_call){ name, level->loop_depth };
}

static void note_calls(struct walker *walker, TSNode node, struct span span,
		       const struct level *level)
{
	static const char *const callees[] = { "name",	      "field",	  "attribute",
					       "property",    "function", "macro",
					       "constructor", "type",	  NULL };
	const struct level *parent = innermost(walker);

	if (level->roles & BIT(ROLE_CALL))
		add_call(walker,
			 find_name(walker, node, callees,
				   node_is(node, "object_creation_expression")),
			 level);
	if (level->roles & parent->roles & BIT(ROLE_MACRO_INPUT) && walker->text[span.start] == '(')
		add_call(walker, parent->last_name, level);
}

static void note_statement(struct walker *walker, TSNode node, struct span span,
			   enum field_kind field, struct level *level)
{
	static const char *const declared[] = { "name", "declarator", "left", "declaration", NULL };
	const uint32_t guards = BIT(ROLE_LOOP) | BIT(ROLE_BRANCH);
	uint32_t parent_roles = innermost(walker)->roles;
	bool is_guard = level->roles & guards;

	if (!ts_node_is_named(node) ||
	    !(is_guard || (parent_roles & BIT(ROLE_BLOCK) && field != FIELD_ONCE) ||
	      (parent_roles & guards && field == FIELD_BODY)))
		return;
	*LIST_ADD(&walker->syntax->statements) = (struct syntax_statement){
		.span = span,
		.defines = level->is_in_function ? (struct span){} :
						   find_name(walker, node, declared, true),
		.parent = level->statement,
		.guard_depth = level->guard_depth,
		.is_guard = is_guard,
	};
	level->statement = (uint32_t)walker->syntax->statements.count - 1;
	level->is_statement = true;
	level->guard_depth += is_guard;
	level->loop_depth += (level->roles & BIT(ROLE_LOOP)) != 0;
}

static struct naming *begin_naming(struct walker *walker, TSNode node, const struct level *level)
{
	struct naming *naming = &walker->naming;

	*naming = (struct naming){
		.text = walker->text,
		.node = node,
		.ancestors = walker->ancestors.items,
		.depth = walker->ancestors.count,
		.scope = strtab_get(&walker->syntax->names, level->scope),
		.is_in_function = level->is_in_function,
		.name = naming->name,
		.parameters = naming->parameters,
	};
	naming->name.size = naming->parameters.size = 0;
	return naming;
}

/* Makes the name that was just found the scope of the node's children. */
static void enter_scope(struct walker *walker, const char *separator, struct level *level)
{
	struct naming *naming = &walker->naming;
	uint32_t scope = naming->is_beside_scope ? level->outer_scope : level->scope;

	walker->name.size = 0;
	buf_printf(&walker->name, "%s%s%s", strtab_get(&walker->syntax->names, scope),
		   scope && naming->name.size ? separator : "", buf_text(&naming->name));
	level->outer_scope = level->scope;
	level->scope = strtab_add(&walker->syntax->names, buf_text(&walker->name));
	level->nesting++;
}

static void note_scope(struct walker *walker, TSNode node, struct level *level)
{
	const struct language *language = walker->language;
	struct naming *naming = begin_naming(walker, node, level);

	if (!language->name_scope)
		naming_add(naming, node_field(node, "name"));
	if (language->name_scope ? language->name_scope(naming) : naming->name.size)
		enter_scope(walker, language->scope_separator ?: language->separator, level);
}

/* The function with what belongs to it: its template head, export, decorators or attributes. */
static struct span whole_definition(const struct walker *walker, struct span span)
{
	size_t depth = walker->ancestors.count;

	for (; depth; depth--) {
		TSNode ancestor = walker->ancestors.items[depth - 1];
		uint32_t roles = walker->levels.items[depth].roles;

		if (!(roles & BIT(ROLE_WRAPPER)) &&
		    !(roles & BIT(ROLE_SOLE_WRAPPER) && ts_node_named_child_count(ancestor) == 1))
			break;
		span = node_span(ancestor);
	}
	span.start = MIN(span.start, walker->levels.items[depth].prefix_start);
	span.start = MAX(span.start, walker->last_function_end);
	return span;
}

static void note_function(struct walker *walker, TSNode node, struct span span, struct level *level)
{
	struct naming *naming = begin_naming(walker, node, level);

	if (!walker->language->name_function(naming))
		return;
	enter_scope(walker, walker->language->separator, level);
	*LIST_ADD(&walker->syntax->functions) = (struct syntax_function){
		.span = whole_definition(walker, span),
		.own_name = naming->own_name,
		.name = level->scope,
		.parameters = strtab_add(&walker->syntax->names, buf_text(&naming->parameters)),
	};
	level->is_function = level->is_in_function = true;
	level->loop_depth = level->guard_depth = 0;
}

static bool is_comment(const struct walker *walker, TSNode node, uint32_t roles)
{
	return roles & BIT(ROLE_COMMENT) ||
	       (roles & BIT(ROLE_DOCUMENTATION) && ts_node_named_child_count(node) == 1 &&
		roles_of(walker, ts_node_named_child(node, 0)) & BIT(ROLE_STRING));
}

/* Deals with comments and prose, and returns whether the node was one of those. */
static bool pass_text(struct walker *walker, TSNode node, struct span span, uint32_t roles)
{
	const char *pragma = walker->language->pragma;

	if (!is_comment(walker, node, roles))
		return roles & BIT(ROLE_PROSE);
	add_words_up_to(walker, span.start);
	if (pragma && !strncmp(walker->text + span.start, pragma, strlen(pragma))) {
		add_words_up_to(walker, span.end);
		innermost(walker)->prefix_start = MIN(innermost(walker)->prefix_start, span.start);
	}
	walker->read_to = span.end;
	return true;
}

static struct level inherit(const struct level *parent, uint32_t roles, enum field_kind field)
{
	struct level level = *parent;

	level.roles = roles;
	level.prefix_start = SYNTAX_NONE;
	level.last_name = (struct span){};
	level.is_function = level.is_statement = false;
	if (field == FIELD_ONCE && parent->roles & (BIT(ROLE_LOOP) | BIT(ROLE_LOOP_CLAUSE)))
		level.loop_depth -= level.loop_depth > 0;
	return level;
}

/* Returns whether the node's children are to be visited; leave() must then follow them. */
static bool enter(struct walker *walker, const TSTreeCursor *cursor)
{
	TSNode node = ts_tree_cursor_current_node(cursor);
	struct span span = node_span(node);
	uint32_t roles = roles_of(walker, node);
	struct level *parent = innermost(walker);

	if (!span_size(span) || pass_text(walker, node, span, roles))
		return false;

	bool is_leaf = roles & BIT(ROLE_ATOM) || !ts_node_child_count(node);
	if (is_leaf && !walker->language->has_preprocessor)
		add_token(walker, node, span, roles);
	if (is_leaf) {
		parent->last_name = roles & IS_NAME ? span : (struct span){};
		parent->prefix_start = SYNTAX_NONE;
		return false;
	}

	enum field_kind field = walker->grammar->fields[ts_tree_cursor_current_field_id(cursor)];
	struct level level = inherit(parent, roles, field);
	note_statement(walker, node, span, field, &level);
	note_calls(walker, node, span, &level);
	if (roles & BIT(ROLE_FUNCTION) && level.nesting < LIMIT_SOURCE_NESTING)
		note_function(walker, node, span, &level);
	if (roles & BIT(ROLE_SCOPE) && level.nesting < LIMIT_SOURCE_NESTING)
		note_scope(walker, node, &level);
	*LIST_ADD(&walker->ancestors) = node;
	*LIST_ADD(&walker->levels) = level;
	return true;
}

static void leave(struct walker *walker)
{
	struct span span = node_span(walker->ancestors.items[--walker->ancestors.count]);
	struct level level = walker->levels.items[--walker->levels.count];
	struct token_list *tokens = &walker->syntax->tokens;
	struct level *parent = innermost(walker);

	if (level.is_function)
		walker->last_function_end = span.end;
	if (level.is_statement && level.is_in_function &&
	    walker->language->has_optional_semicolons && tokens->count &&
	    tokens->items[tokens->count - 1].span.start >=
		    MAX(span.start, walker->last_function_end))
		tokens->items[tokens->count - 1].statement_ends++;
	parent->last_name = (struct span){};
	parent->prefix_start = level.roles & BIT(ROLE_PREFIX) ?
				       MIN(parent->prefix_start, span.start) :
				       SYNTAX_NONE;
}

static void visit_all(struct walker *walker, TSTreeCursor *cursor)
{
	for (;;) {
		if (enter(walker, cursor)) {
			if (ts_tree_cursor_goto_first_child(cursor))
				continue;
			leave(walker);
		}
		while (!ts_tree_cursor_goto_next_sibling(cursor)) {
			if (!ts_tree_cursor_goto_parent(cursor))
				return;
			leave(walker);
		}
	}
}

static int compare_calls(const void *a, const void *b)
{
	return COMPARE(((const struct syntax_call *)a)->name.start,
		       ((const struct syntax_call *)b)->name.start);
}

void walk_tree(const struct grammar *grammar, TSNode root, const char *text, const char *scope,
	       struct syntax *syntax)
{
	struct walker walker = { grammar, grammar->language, text, syntax };
	TSTreeCursor cursor = ts_tree_cursor_new(root);

	*LIST_ADD(&walker.levels) = (struct level){
		.scope = strtab_add(&syntax->names, scope),
		.statement = SYNTAX_NONE,
		.prefix_start = SYNTAX_NONE,
	};
	visit_all(&walker, &cursor);
	if (!walker.language->has_preprocessor)
		add_words_up_to(&walker, syntax->size);
	/* In a.b().c(), the outer call is met first and its name comes last. */
	mem_sort(syntax->calls.items, syntax->calls.count, sizeof(*syntax->calls.items),
		 compare_calls);
	ts_tree_cursor_delete(&cursor);
	free(walker.ancestors.items);
	free(walker.levels.items);
	buf_clear(&walker.naming.name);
	buf_clear(&walker.naming.parameters);
	buf_clear(&walker.name);
}
