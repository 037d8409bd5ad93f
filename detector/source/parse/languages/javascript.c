/*
 * JavaScript and TypeScript: Shop.buy, where V8 says buy. A constructor has its class's name. An
 * unnamed function takes the name that it is assigned to, unless it is inside a named one.
 */
#include "detector/source/parse/language.h"

const TSLanguage *tree_sitter_javascript(void);
const TSLanguage *tree_sitter_typescript(void);
const TSLanguage *tree_sitter_tsx(void);

#define TRANSPARENT "parenthesized_expression as_expression satisfies_expression"

static void add_key(struct naming *naming, TSNode key)
{
	naming_add(naming, node_is(key, "string") ? node_first(key) : key);
}

/* Shop.prototype.buy is Shop.buy, and module.exports.buy is buy. */
static void add_target(struct naming *naming, TSNode target)
{
	TSNode object = node_field(target, "object");

	if (!node_is(target, "member_expression")) {
		if (!node_is(target, "subscript_expression object_pattern array_pattern"))
			add_key(naming, target);
		return;
	}
	if (span_is(naming->text, node_span(node_field(object, "property")), "prototype"))
		object = node_field(object, "object");
	if (node_is(object, "member_expression"))
		object = node_field(object, "property");
	if (span_is(naming->text, node_span(node_field(target, "property")), "prototype")) {
		naming_add(naming, object);
		return;
	}
	if (node_is(object, "identifier property_identifier") &&
	    !span_is_one_of(naming->text, node_span(object), "module exports")) {
		naming_add(naming, object);
		buf_add_u8(&naming->name, '.');
	}
	naming_add(naming, node_field(target, "property"));
}

/* Adds the name that the value of naming->node is bound to, if there is one. */
static void add_binding(struct naming *naming)
{
	size_t generations = 1;

	while (node_is(naming_ancestor(naming, generations), TRANSPARENT))
		generations++;

	TSNode holder = naming_ancestor(naming, generations);
	if (node_is(holder, "variable_declarator public_field_definition"))
		add_target(naming, node_field(holder, "name"));
	else if (node_is(holder, "field_definition"))
		add_key(naming, node_field(holder, "property"));
	else if (node_is(holder, "pair"))
		add_key(naming, node_field(holder, "key"));
	else if (node_is(holder, "assignment_expression"))
		add_target(naming, node_field(holder, "left"));
	else if (node_is(holder, "export_statement"))
		buf_add_text(&naming->name, "default");
}

static bool name_function(struct naming *naming)
{
	TSNode name = node_field(naming->node, "name"), parent = naming_ancestor(naming, 1);

	if (naming->is_in_function && !node_is(parent, "class_body") &&
	    !node_is(naming->node, "function_declaration generator_function_declaration"))
		return false;
	naming_add_parameters(naming, node_field(naming->node, "parameters"));
	naming_add_parameters(naming, node_field(naming->node, "parameter"));
	if (ts_node_is_null(name))
		add_binding(naming);
	else if (!node_is(parent, "class_body") || !*naming->scope ||
		 !span_is(naming->text, node_span(name), "constructor"))
		add_key(naming, name);
	else
		return true;
	return naming->name.size;
}

static bool name_scope(struct naming *naming)
{
	add_key(naming, node_field(naming->node, "name"));
	if (!naming->name.size)
		add_binding(naming);
	return naming->name.size &&
	       !(node_is(naming->node, "object") && (!strcmp(buf_text(&naming->name), "exports") ||
						     !strcmp(buf_text(&naming->name), "default")));
}

/*
 * Without semicolons, the grammar takes a line that starts with `<T>(` in an interface for type
 * arguments of the line before, and loses the rest of the file.
 */
static void end_signatures(TSNode root, char *text)
{
	if (!ts_node_has_error(root))
		return;
	for (char *line = text; (line = strchr(line, '\n'));) {
		size_t indent = strspn(++line, " \t");

		if (indent && line[indent] == '<')
			line[indent - 1] = ';';
	}
}

#define SHARED_DESCRIPTION                                                                       \
	.separator = ".", .has_optional_semicolons = true, .name_function = name_function,       \
	.name_scope = name_scope,                                                                \
	.roles = {                                                                               \
		[ROLE_FUNCTION] = ("function_declaration generator_function_declaration "        \
				   "method_definition function_expression generator_function "   \
				   "arrow_function"),                                            \
		[ROLE_SCOPE] = ("class_declaration abstract_class_declaration class object "     \
				"internal_module"),                                              \
		[ROLE_WRAPPER] = ("export_statement variable_declarator assignment_expression "  \
				  "expression_statement pair field_definition "                  \
				  "public_field_definition " TRANSPARENT),                       \
		[ROLE_SOLE_WRAPPER] = "lexical_declaration variable_declaration",                \
		[ROLE_PREFIX] = "decorator",                                                     \
		[ROLE_BLOCK] = ("program statement_block class_body switch_case switch_default " \
				"else_clause"),                                                  \
		[ROLE_LOOP] = "for_statement for_in_statement while_statement do_statement",     \
		[ROLE_BRANCH] = "if_statement switch_statement switch_case",                     \
		[ROLE_CALL] = "call_expression new_expression",                                  \
		[ROLE_COMMENT] = "comment html_comment",                                         \
		[ROLE_STRING] = "string",                                                        \
		[ROLE_ATOM] = "string_fragment escape_sequence",                                 \
		[ROLE_OPERATOR] = ("binary_expression unary_expression ternary_expression "      \
				   "assignment_expression augmented_assignment_expression "      \
				   "sequence_expression await_expression yield_expression "      \
				   "arrow_function as_expression satisfies_expression "          \
				   "new_expression"),                                            \
		[ROLE_GROUP] = "parenthesized_expression",                                       \
		[ROLE_OPERAND_GROUP] = "formal_parameters",                                      \
		[ROLE_OPTIONAL_COMMAS] = "object_type interface_body",                           \
		[ROLE_PROSE] = "jsx_text",                                                       \
	}

const struct language language_javascript = {
	.name = "javascript",
	.extensions = "js mjs cjs jsx",
	.grammar = tree_sitter_javascript,
	SHARED_DESCRIPTION,
};

const struct language language_typescript = {
	.name = "typescript",
	.extensions = "ts mts cts",
	.grammar = tree_sitter_typescript,
	.uncover = end_signatures,
	SHARED_DESCRIPTION,
};

const struct language language_tsx = {
	.name = "typescript",
	.extensions = "tsx",
	.grammar = tree_sitter_tsx,
	SHARED_DESCRIPTION,
};
