/* Java, as the JVM names things: com.shop.Cart$Line.total, Cart.<init>, Cart.<clinit>. */
#include "detector/source/parse/language.h"

const TSLanguage *tree_sitter_java(void);

static bool name_function(struct naming *naming)
{
	if (naming->is_in_function)
		return false;
	if (node_is(naming->node, "static_initializer")) {
		buf_add_text(&naming->name, "<clinit>");
		return true;
	}
	if (!naming_from_fields(naming))
		return false;
	if (!node_is(naming->node, "method_declaration")) {
		naming->name.size = 0;
		buf_add_text(&naming->name, "<init>");
	}
	return true;
}

static void name_package(struct naming *naming)
{
	TSNode child = node_first(naming->node);

	if (node_is(child, "package_declaration"))
		naming_add(naming, node_last(child));
}

const struct language language_java = {
	.name = "java",
	.extensions = "java",
	.grammar = tree_sitter_java,
	.roles = {
		[ROLE_FUNCTION] = ("method_declaration constructor_declaration "
				  "compact_constructor_declaration static_initializer"),
		[ROLE_SCOPE] = ("class_declaration interface_declaration enum_declaration "
			       "record_declaration annotation_type_declaration"),
		[ROLE_BLOCK] = ("program block constructor_body class_body interface_body enum_body "
			       "enum_body_declarations switch_block_statement_group"),
		[ROLE_LOOP] = "for_statement enhanced_for_statement while_statement do_statement",
		[ROLE_BRANCH] = ("if_statement switch_expression switch_rule "
				"switch_block_statement_group"),
		[ROLE_CALL] = "method_invocation object_creation_expression",
		[ROLE_COMMENT] = "line_comment block_comment",
		[ROLE_ATOM] = "string_literal",
	},
	.separator = ".",
	.scope_separator = "$",
	.name_function = name_function,
	.name_package = name_package,
};
