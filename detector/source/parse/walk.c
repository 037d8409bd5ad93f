#include "detector/source/parse/walk.h"

#include "detector/source/limits.h"
#include "detector/source/parse/tokens.h"

/* A declaration's name is a few levels down; a long chain of operators is not worth following. */
#define LONGEST_DESCENT 12

/* What holds for a node and is handed down to its children. */
struct level {
	struct holder node;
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
	struct token_reader reader;
	uint32_t last_function_end; /* of the last one that was left */
};

static struct level *innermost(const struct walker *walker)
{
	return &walker->levels.items[walker->levels.count - 1];
}

/* Follows the first of the fields that each node has, down to a leaf. */
static struct span find_name(const struct walker *walker, TSNode node, const char *const *fields,
			     bool tries_first_child)
{
	for (int step = 0; step < LONGEST_DESCENT && !ts_node_is_null(node); step++) {
		TSNode next = {};

		if (!ts_node_child_count(node))
			return grammar_roles(walker->grammar, node) & IS_NAME ? node_span(node) :
										(struct span){};
		for (const char *const *field = fields; *field && ts_node_is_null(next); field++)
			next = node_field(node, *field);
		node = ts_node_is_null(next) && tries_first_child ? node_first(node) : next;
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

	if (level->node.roles & BIT(ROLE_CALL))
		add_call(walker,
			 find_name(walker, node, callees,
				   node_is(node, "object_creation_expression")),
			 level);
	if (level->node.roles & parent->node.roles & BIT(ROLE_MACRO_INPUT) &&
	    walker->text[span.start] == '(')
		add_call(walker, parent->last_name, level);
}

static void note_statement(struct walker *walker, TSNode node, struct span span,
			   enum field_kind field, struct level *level)
{
	static const char *const declared[] = { "name", "declarator", "left", "declaration", NULL };
	const uint32_t guards = BIT(ROLE_LOOP) | BIT(ROLE_BRANCH);
	uint32_t parent_roles = innermost(walker)->node.roles;
	bool is_guard = level->node.roles & guards, is_loop = level->node.roles & BIT(ROLE_LOOP);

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
		.loop_depth = level->loop_depth + is_loop,
		.is_guard = is_guard,
		.is_loop = is_loop,
	};
	level->statement = (uint32_t)walker->syntax->statements.count - 1;
	level->is_statement = true;
	level->guard_depth += is_guard;
	level->loop_depth += is_loop;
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

static bool holds_one(const struct walker *walker, TSNode node)
{
	uint32_t count = 0;

	for (uint32_t i = 0; count < 2 && i < ts_node_named_child_count(node); i++)
		count += !(grammar_roles(walker->grammar, ts_node_named_child(node, i)) &
			   BIT(ROLE_COMMENT));
	return count == 1;
}

/* The function with what belongs to it: its template head, export, decorators or attributes. */
static struct span whole_definition(const struct walker *walker, struct span span)
{
	size_t depth = walker->ancestors.count;

	for (; depth; depth--) {
		TSNode ancestor = walker->ancestors.items[depth - 1];
		uint32_t roles = walker->levels.items[depth].node.roles;

		if (!(roles & BIT(ROLE_WRAPPER)) &&
		    !(roles & BIT(ROLE_SOLE_WRAPPER) && holds_one(walker, ancestor)))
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

static bool is_docstring(const struct walker *walker, TSNode node, uint32_t roles)
{
	return roles & BIT(ROLE_DOCUMENTATION) && holds_one(walker, node) &&
	       grammar_roles(walker->grammar, node_first(node)) & BIT(ROLE_STRING);
}

/* Deals with comments and prose, and returns whether the node was one of those. */
static bool pass_text(struct walker *walker, TSNode node, struct span span, uint32_t roles)
{
	const char *pragma = walker->language->pragma;

	if (is_docstring(walker, node, roles)) {
		tokens_add_layout(&walker->reader, span);
		return true;
	}
	if (!(roles & BIT(ROLE_COMMENT)))
		return roles & BIT(ROLE_PROSE);
	tokens_add_words(&walker->reader, span.start);
	if (pragma && !strncmp(walker->text + span.start, pragma, strlen(pragma))) {
		tokens_add_words(&walker->reader, span.end);
		innermost(walker)->prefix_start = MIN(innermost(walker)->prefix_start, span.start);
	}
	walker->reader.read_to = span.end;
	return true;
}

static struct level inherit(const struct level *parent, uint32_t roles, enum field_kind field)
{
	struct level level = *parent;

	level.node = (struct holder){
		.roles = roles,
		.only_groups = roles & BIT(ROLE_GROUP) || (roles & BIT(ROLE_OPERAND_GROUP) &&
							   parent->node.roles & BIT(ROLE_OPERATOR)),
	};
	level.prefix_start = SYNTAX_NONE;
	level.last_name = (struct span){};
	level.is_function = level.is_statement = false;
	if (field == FIELD_ONCE && parent->node.roles & (BIT(ROLE_LOOP) | BIT(ROLE_LOOP_CLAUSE)))
		level.loop_depth -= level.loop_depth > 0;
	return level;
}

/* Returns whether the node's children are to be visited; leave() must then follow them. */
static bool enter(struct walker *walker, const TSTreeCursor *cursor)
{
	TSNode node = ts_tree_cursor_current_node(cursor);
	struct span span = node_span(node);
	uint32_t roles = grammar_roles(walker->grammar, node);
	struct level *parent = innermost(walker);

	if (!span_size(span) || pass_text(walker, node, span, roles))
		return false;

	bool is_leaf = roles & BIT(ROLE_ATOM) || !ts_node_child_count(node);
	if (is_leaf && !walker->language->has_preprocessor)
		tokens_add_leaf(&walker->reader, node, roles, &parent->node);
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

static void note_ends(struct walker *walker, struct span span, const struct level *level)
{
	bool is_operator = level->node.roles & BIT(ROLE_OPERATOR);
	bool is_statement = level->is_statement && level->is_in_function &&
			    walker->language->has_optional_semicolons;

	if (!is_operator && !is_statement)
		return;

	struct token *last = tokens_last_since(&walker->reader,
					       MAX(span.start, walker->last_function_end));
	if (last) {
		last->operator_ends += is_operator;
		last->statement_ends += is_statement;
	}
}

static void leave(struct walker *walker)
{
	struct span span = node_span(walker->ancestors.items[--walker->ancestors.count]);
	struct level level = walker->levels.items[--walker->levels.count];
	struct level *parent = innermost(walker);

	if (level.is_function)
		walker->last_function_end = span.end;
	note_ends(walker, span, &level);
	parent->last_name = (struct span){};
	parent->prefix_start = level.node.roles & BIT(ROLE_PREFIX) ?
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
	struct walker walker = { grammar, grammar->language, text, syntax,
				 .reader = { grammar->language, syntax } };
	TSTreeCursor cursor = ts_tree_cursor_new(root);

	*LIST_ADD(&walker.levels) = (struct level){
		.scope = strtab_add(&syntax->names, scope),
		.statement = SYNTAX_NONE,
		.prefix_start = SYNTAX_NONE,
	};
	visit_all(&walker, &cursor);
	if (!walker.language->has_preprocessor)
		tokens_add_words(&walker.reader, syntax->size);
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
