/* Go: gopkg.in/yaml.v3.Node.Get, the import path coming from the nearest go.mod. */
#include "base/text.h"
#include "detector/source/parse/language.h"

const TSLanguage *tree_sitter_go(void);

static bool name_function(struct naming *naming)
{
	TSNode receivers = node_field(naming->node, "receiver");

	if (!ts_node_is_null(receivers)) {
		TSNode type = node_field(node_first(receivers), "type");

		while (node_is(type, "pointer_type generic_type parenthesized_type"))
			type = node_first(type);
		naming_add(naming, type);
		buf_add_u8(&naming->name, '.');
	}
	return naming_from_fields(naming);
}

static void name_package(struct naming *naming)
{
	TSNode child = node_first(naming->node);

	if (node_is(child, "package_clause"))
		naming_add(naming, node_first(child));
}

static bool add_module_path(const char *go_mod, struct buf *out)
{
	AUTO_FREE char *copy = xstrdup(go_mod);
	char *rest = copy;

	for (char *line; (line = text_next_line(&rest));) {
		line = text_trim(line);
		if (!text_starts_with(line, "module") || !strspn(line + strlen("module"), " \t\""))
			continue;
		line += strlen("module");
		line += strspn(line, " \t\"");
		buf_add(out, line, strcspn(line, " \t\""));
		return true;
	}
	return false;
}

/* Replaces package with the import path of folder, if a go.mod tells it. */
static void find_import_path(struct manifests *manifests, const char *folder, struct buf *package)
{
	const char *vendored = text_starts_with(folder, "vendor/") ? folder + strlen("vendor") :
								     strstr(folder, "/vendor/");
	AUTO_FREE char *root = xstrdup(folder);
	AUTO_CLEAR(buf) struct buf path = {};

	if (vendored)
		vendored += text_starts_with(vendored, "/vendor/") ? strlen("/vendor/") : 1;
	if (vendored && *vendored) {
		package->size = 0;
		buf_add(package, vendored, strlen(vendored) - 1);
		return;
	}
	do {
		const char *go_mod = manifests->read(manifests, root, "go.mod");

		if (!go_mod || !add_module_path(go_mod, &path))
			continue;
		buf_printf(&path, "/%s", folder + strlen(root));
		/* The standard library's module name is no part of its import paths. */
		size_t skipped = text_starts_with(buf_text(&path), "std/") && path.size > 4 ? 4 : 0;
		package->size = 0;
		buf_add(package, path.data + skipped, path.size - skipped - 1);
		return;
	} while (folder_go_up(root));
}

static void qualify(struct manifests *manifests, const char *path, struct buf *package)
{
	AUTO_FREE char *folder = xstrdup(path);
	bool is_external_test = text_ends_with(buf_text(package), "_test");

	if (!strcmp(buf_text(package), "main"))
		return;
	folder_go_up(folder);
	find_import_path(manifests, folder, package);
	if (is_external_test && !text_ends_with(buf_text(package), "_test"))
		buf_add_text(package, "_test");
}

const struct language language_go = {
	.name = "go",
	.extensions = "go",
	.grammar = tree_sitter_go,
	.roles = {
		[ROLE_FUNCTION] = "function_declaration method_declaration",
		[ROLE_BLOCK] = ("source_file block expression_case type_case default_case "
			       "communication_case labeled_statement const_declaration "
			       "var_spec_list"),
		[ROLE_LOOP] = "for_statement",
		[ROLE_LOOP_CLAUSE] = "for_clause range_clause",
		[ROLE_BRANCH] = ("if_statement expression_switch_statement type_switch_statement "
				"select_statement expression_case type_case communication_case"),
		[ROLE_CALL] = "call_expression",
		[ROLE_COMMENT] = "comment",
		[ROLE_ATOM] = "interpreted_string_literal raw_string_literal",
	},
	.separator = ".",
	.pragma = "//go:",
	.has_optional_semicolons = true,
	.name_function = name_function,
	.name_package = name_package,
	.qualify = qualify,
};
