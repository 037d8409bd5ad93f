/* Python: Shop.buy, as in __qualname__. What is defined inside a function belongs to it. */
#include "detector/source/parse/language.h"

const TSLanguage *tree_sitter_python(void);

static bool name_function(struct naming *naming)
{
	return !naming->is_in_function && naming_from_fields(naming);
}

const struct language language_python = {
	.name = "python",
	.extensions = "py pyw",
	.grammar = tree_sitter_python,
	.roles = {
		[ROLE_FUNCTION] = "function_definition",
		[ROLE_SCOPE] = "class_definition",
		[ROLE_WRAPPER] = "decorated_definition",
		[ROLE_BLOCK] = "module block",
		[ROLE_LOOP] = ("for_statement while_statement list_comprehension set_comprehension "
			      "dictionary_comprehension generator_expression"),
		[ROLE_LOOP_CLAUSE] = "for_in_clause",
		[ROLE_BRANCH] = "if_statement elif_clause match_statement case_clause",
		[ROLE_CALL] = "call",
		[ROLE_COMMENT] = "comment line_continuation",
		[ROLE_DOCUMENTATION] = "expression_statement",
		[ROLE_STRING] = "string concatenated_string",
		[ROLE_ATOM] = "string_content",
		[ROLE_TUPLE] = "tuple tuple_pattern subscript",
		[ROLE_OPERATOR] = ("binary_operator boolean_operator comparison_operator "
				  "unary_operator not_operator conditional_expression lambda "
				  "named_expression await yield tuple expression_list "
				  "tuple_pattern pattern_list"),
		[ROLE_GROUP] = ("parenthesized_expression tuple tuple_pattern with_clause "
			       "import_from_statement"),
	},
	.separator = ".",
	.has_optional_semicolons = true,
	.name_function = name_function,
};
