/* Rust: krate::module::Type::method, the crate from Cargo.toml and the modules from the path. */
#include <ini.h>

#include "base/text.h"
#include "detector/source/parse/language.h"

const TSLanguage *tree_sitter_rust(void);

/* Vec for &'a mut std::vec::Vec<T>. */
static TSNode bare_type(TSNode type)
{
	while (node_is(type, "generic_type reference_type pointer_type dynamic_type"))
		type = node_field(type, node_is(type, "dynamic_type") ? "trait" : "type");
	return node_is(type, "scoped_type_identifier") ? node_field(type, "name") : type;
}

/* Methods of one name and type differ in their trait, so that stands with the parameters. */
static bool name_function(struct naming *naming)
{
	TSNode trait = node_field(naming_ancestor(naming, 2), "trait");

	if (!naming_from_fields(naming))
		return false;
	/* The symbol of r#match is match. */
	if (text_starts_with(buf_text(&naming->name), "r#")) {
		naming->name.size -= strlen("r#");
		memmove(naming->name.data, naming->name.data + strlen("r#"), naming->name.size);
	}
	if (!ts_node_is_null(trait)) {
		buf_add_text(&naming->parameters, " as ");
		naming_add_parameters(naming, trait);
	}
	return true;
}

static bool name_scope(struct naming *naming)
{
	bool is_impl = node_is(naming->node, "impl_item");

	naming_add(naming, bare_type(node_field(naming->node, is_impl ? "type" : "name")));
	return naming->name.size;
}

static bool holds_functions(TSNode input)
{
	TSTreeCursor cursor = ts_tree_cursor_new(input);
	bool found = false;

	for (bool more = ts_tree_cursor_goto_first_child(&cursor); more && !found;
	     more = ts_tree_cursor_goto_next_sibling(&cursor))
		found = node_is(ts_tree_cursor_current_node(&cursor), "fn impl mod trait");
	ts_tree_cursor_delete(&cursor);
	return found;
}

/*
 * To the grammar, the input of cfg_unix! { ... } and its like is only tokens. Where it holds
 * functions, the invocation is blanked and the items remain.
 */
static void uncover(TSNode parent, char *text)
{
	TSTreeCursor cursor = ts_tree_cursor_new(parent);

	for (bool more = ts_tree_cursor_goto_first_child(&cursor); more;
	     more = ts_tree_cursor_goto_next_sibling(&cursor)) {
		TSNode item = ts_tree_cursor_current_node(&cursor);

		if (!node_is(item, "macro_invocation"))
			continue;
		TSNode tokens = node_last(item);
		struct span input = node_span(tokens);
		if (text[input.start] != '{' || text[input.end - 1] != '}' ||
		    !holds_functions(tokens))
			continue;
		uint32_t start = ts_node_start_byte(item);
		memset(text + start, ' ', ts_node_end_byte(ts_node_child(item, 1)) - start);
		text[input.start] = text[input.end - 1] = ' ';
	}
	ts_tree_cursor_delete(&cursor);
}

struct cargo {
	char *package, *library;
};

static int read_cargo_key(void *context, const char *section, const char *key, const char *value)
{
	struct cargo *cargo = context;
	char **slot = !strcmp(section, "package") ? &cargo->package :
		      !strcmp(section, "lib")	  ? &cargo->library :
						    NULL;

	if (slot && !*slot && !strcmp(key, "name") && strspn(value, "\"'") == 1)
		*slot = xstrndup(value + 1, strcspn(value + 1, "\"'"));
	return 1;
}

/* rest is the path inside the package. Programs, tests and examples are crates of their own. */
static void add_modules(const char *crate, const char *rest, struct buf *out)
{
	static const char *const own_crates[] = { "src/bin/", "tests/", "benches/", "examples/" };

	for (size_t i = 0; i < ARRAY_SIZE(own_crates) && crate; i++)
		if (text_starts_with(rest, own_crates[i])) {
			rest += strlen(own_crates[i]);
			crate = NULL;
		}
	if (crate && text_starts_with(rest, "src/"))
		rest += strlen("src/");
	buf_add_text(out, crate ?: "");
	while (*rest &&
	       !span_is_one_of(rest, (struct span){ 0, strlen(rest) }, "lib.rs main.rs mod.rs")) {
		size_t length = strcspn(rest, "/");

		buf_printf(out, "%s%.*s", out->size ? "::" : "",
			   (int)(rest[length] ? length : length - strlen(".rs")), rest);
		rest += length + (rest[length] != 0);
	}
	for (char *dash = buf_text(out); (dash = strchr(dash, '-'));)
		*dash = '_';
}

static void qualify(struct manifests *manifests, const char *path, struct buf *package)
{
	AUTO_FREE char *root = xstrdup(path);
	struct cargo cargo = {};

	while (!cargo.package && folder_go_up(root))
		ini_parse_string(manifests->read(manifests, root, "Cargo.toml") ?: "",
				 read_cargo_key, &cargo);

	const char *rest = path + strlen(root);
	bool is_program = !strcmp(rest, "src/main.rs");
	add_modules((is_program ? NULL : cargo.library) ?: cargo.package ?: "", rest, package);
	free(cargo.package);
	free(cargo.library);
}

const struct language language_rust = {
	.name = "rust",
	.extensions = "rs",
	.grammar = tree_sitter_rust,
	.roles = {
		[ROLE_FUNCTION] = "function_item",
		[ROLE_SCOPE] = "mod_item impl_item trait_item",
		[ROLE_PREFIX] = "attribute_item",
		[ROLE_BLOCK] = "source_file block declaration_list else_clause",
		[ROLE_LOOP] = "for_expression while_expression loop_expression",
		[ROLE_BRANCH] = "if_expression match_expression match_arm",
		[ROLE_CALL] = "call_expression macro_invocation",
		[ROLE_COMMENT] = "line_comment block_comment",
		[ROLE_ATOM] = "string_literal raw_string_literal",
		[ROLE_TUPLE] = "tuple_expression tuple_type tuple_pattern",
		[ROLE_OPTIONAL_COMMAS] = "match_arm where_clause",
		[ROLE_OPERATOR] = "closure_expression match_arm",
		[ROLE_OPERAND_GROUP] = "block",
		[ROLE_MACRO_INPUT] = "token_tree",
	},
	.separator = "::",
	.name_function = name_function,
	.name_scope = name_scope,
	.qualify = qualify,
	.uncover = uncover,
};
