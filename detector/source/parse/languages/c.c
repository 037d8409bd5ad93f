/* C and C++: ns::Map::find, without template arguments or anonymous namespaces. */
#include <ctype.h>

#include "detector/source/parse/c_lexer.h"
#include "detector/source/parse/language.h"

const TSLanguage *tree_sitter_c(void);
const TSLanguage *tree_sitter_cpp(void);

static TSNode inner_declarator(TSNode declarator)
{
	if (node_is(declarator, "parenthesized_declarator reference_declarator"))
		return node_last(declarator);
	if (node_is(declarator, "attributed_declarator"))
		return node_first(declarator);
	return node_field(declarator, "declarator");
}

static TSNode without_template_arguments(TSNode name)
{
	return node_is(name, "template_type template_function template_method") ?
		       node_field(name, "name") :
		       name;
}

/* Adds the qualifiers of A::B<T>::f and returns the f. */
static TSNode add_qualifiers(struct naming *naming, TSNode name)
{
	for (; node_is(name, "qualified_identifier"); name = node_field(name, "name")) {
		TSNode scope = without_template_arguments(node_field(name, "scope"));
		uint32_t end = node_span(node_field(name, "scope")).end;

		/* After an unknown macro the parser takes the return type for a qualifier. */
		if (ts_node_is_null(scope) ||
		    naming->text[end + strspn(naming->text + end, " \t\r\n")] != ':')
			continue;
		naming_add(naming, scope);
		buf_add_text(&naming->name, "::");
	}
	return without_template_arguments(name);
}

/* As demanglers write them: operator<<, operator new[], ~Map. */
static void add_without_spaces(struct naming *naming, struct span span)
{
	const char *text = naming->text;

	for (uint32_t at = span.start; at < span.end; at++)
		if (!isspace((unsigned char)text[at]))
			buf_add_u8(&naming->name, text[at]);
		else if (at > span.start && isalpha((unsigned char)text[at + 1]) &&
			 naming->name.data[naming->name.size - 1] != '~')
			buf_add_u8(&naming->name, ' ');
}

static void add_parameters(struct naming *naming, TSNode function)
{
	naming_add_parameters(naming, node_field(function, "parameters"));
	for (uint32_t i = 0; i < ts_node_named_child_count(function); i++) {
		TSNode child = ts_node_named_child(function, i);

		if (node_is(child, "type_qualifier ref_qualifier")) {
			buf_add_u8(&naming->parameters, ' ');
			naming_add_parameters(naming, child);
		}
	}
}

static bool name_conversion(struct naming *naming, TSNode cast)
{
	TSNode function = node_field(cast, "declarator");

	while (!ts_node_is_null(function) && !node_is(function, "abstract_function_declarator"))
		function = node_last(function);
	if (ts_node_is_null(function))
		return false;
	naming->own_name = (struct span){ ts_node_start_byte(cast), ts_node_start_byte(function) };
	add_without_spaces(naming, naming->own_name);
	add_parameters(naming, function);
	return true;
}

/* PHP_FUNCTION(strlen) or TEST(Map, Finds): the macro decides the symbol, so all of it is kept. */
static bool name_after_macro(struct naming *naming, TSNode macro, TSNode arguments)
{
	naming->own_name = node_span(macro);
	naming->name.size = 0;
	add_on_one_line(&naming->name, naming->text,
			(struct span){ naming->own_name.start, node_span(arguments).end });
	return true;
}

static bool name_function(struct naming *naming)
{
	TSNode type = node_field(naming->node, "type"), function = {};
	TSNode first = node_field(naming->node, "declarator"), name = first;

	/* A method of a local class has a symbol of its own. Other nesting is a misread macro. */
	if (naming->is_in_function &&
	    !node_is(naming_ancestor(naming, 1), "field_declaration_list"))
		return false;
	if (naming->text[ts_node_end_byte(naming->node) - 1] != '}')
		return false;
	for (; !node_is(name, "operator_cast") && !ts_node_is_null(inner_declarator(name));
	     name = inner_declarator(name))
		if (node_is(name, "function_declarator"))
			function = name;
	if (ts_node_is_null(function) && node_is(first, "parenthesized_declarator") &&
	    node_is(type, "type_identifier"))
		return name_after_macro(naming, type, first);

	name = add_qualifiers(naming, name);
	if (node_is(name, "operator_cast"))
		return name_conversion(naming, name);
	if (ts_node_is_null(function) || !span_size(node_span(name)) ||
	    c_is_keyword(naming->text, node_span(name)))
		return false;
	if (ts_node_is_null(type) && !naming->name.size &&
	    !node_is(naming_ancestor(naming, 1), "field_declaration_list template_declaration") &&
	    c_looks_like_macro(naming->text, node_span(name)))
		return name_after_macro(naming, name, node_field(function, "parameters"));
	naming->own_name = node_span(name);
	add_without_spaces(naming, naming->own_name);
	add_parameters(naming, function);
	/* A friend is written in its class and is no member of it. */
	naming->is_beside_scope = node_is(naming_ancestor(naming, 1), "friend_declaration");
	return true;
}

static bool name_scope(struct naming *naming)
{
	naming_add(naming, add_qualifiers(naming, node_field(naming->node, "name")));
	return naming->name.size;
}

#define SHARED_DESCRIPTION                                                                                   \
	.separator = "::", .has_preprocessor = true, .name_function = name_function,                         \
	.name_scope = name_scope,                                                                            \
	.roles = {                                                                                           \
		[ROLE_FUNCTION] = "function_definition",                                                     \
		[ROLE_SCOPE] = ("namespace_definition class_specifier struct_specifier "                     \
				"union_specifier"),                                                          \
		[ROLE_WRAPPER] = "template_declaration friend_declaration",                                  \
		[ROLE_BLOCK] =                                                                               \
			("translation_unit declaration_list field_declaration_list "                         \
			 "enumerator_list compound_statement case_statement labeled_statement else_clause"), \
		[ROLE_LOOP] = "for_statement for_range_loop while_statement do_statement",                   \
		[ROLE_BRANCH] = "if_statement switch_statement case_statement",                              \
		[ROLE_CALL] = "call_expression new_expression",                                              \
	}

const struct language language_c = {
	.name = "c",
	.extensions = "c h inc",
	.grammar = tree_sitter_c,
	SHARED_DESCRIPTION,
};

const struct language language_cpp = {
	.name = "cpp",
	.extensions = "cc cpp cxx c++ C hh hpp hxx h++ H ipp tcc tpp inl cppm ixx",
	.grammar = tree_sitter_cpp,
	SHARED_DESCRIPTION,
};
