#include "detector/source/parse/parser.h"

#include <errno.h>

#include "base/text.h"
#include "detector/source/limits.h"
#include "detector/source/parse/c_lexer.h"
#include "detector/source/parse/c_macros.h"
#include "detector/source/parse/c_repair.h"
#include "detector/source/parse/walk.h"

DEFINE_AUTO(ts_tree, TSTree, ts_tree_delete)

struct parser {
	TSParser *sitter;
	LIST(struct grammar) grammars;
};

struct parser *parser_new(void)
{
	struct parser *parser = xcalloc(1, sizeof(*parser));

	parser->sitter = ts_parser_new();
	ts_parser_set_timeout_micros(parser->sitter, LIMIT_PARSE_SECONDS * UINT64_C(1000000));
	return parser;
}

void parser_free(struct parser *parser)
{
	LIST_EACH(grammar, &parser->grammars)
		grammar_clear(grammar);
	free(parser->grammars.items);
	ts_parser_delete(parser->sitter);
	free(parser);
}

static const struct grammar *find_grammar(struct parser *parser, const struct language *language)
{
	LIST_EACH(known, &parser->grammars)
		if (known->language == language)
			return known;

	struct grammar *grammar = LIST_ADD(&parser->grammars);
	grammar_init(grammar, language);
	return grammar;
}

static TSTree *parse(struct parser *parser, const char *text, uint32_t size)
{
	/* After a time-out the parser would try to resume. */
	ts_parser_reset(parser->sitter);
	return ts_parser_parse_string(parser->sitter, NULL, text, size);
}

/* Replaces the tree with one that shows more functions, unless that costs a parse error. */
static void uncover(struct parser *parser, const struct language *language,
		    const struct syntax *syntax, TSTree **tree)
{
	AUTO_FREE char *copy = xstrndup(syntax->text, syntax->size);

	language->uncover(ts_tree_root_node(*tree), copy);
	if (!memcmp(copy, syntax->text, syntax->size))
		return;

	AUTO(ts_tree) TSTree *other = parse(parser, copy, syntax->size);
	if (other && !ts_node_has_error(ts_tree_root_node(other))) {
		ts_tree_delete(*tree);
		*tree = MOVE(other);
	}
}

static void read_package(const struct language *language, const struct syntax *syntax, TSNode root,
			 struct buf *package)
{
	struct naming naming = { .text = syntax->text, .node = root, .name = *package };

	language->name_package(&naming);
	*package = naming.name;
}

/* Without a package to fill, the functions are not wanted either. */
static int read_text(struct parser *parser, const struct language *language, const char *scope,
		     struct syntax *syntax, struct buf *package)
{
	AUTO_FREE char *rewritten = NULL;

	if (language->has_preprocessor) {
		c_lex(syntax->text, syntax->size, &syntax->tokens);
		rewritten = c_text_for_parser(syntax);
	}
	if (!ts_parser_set_language(parser->sitter, language->grammar()))
		return -ENOTSUP;

	AUTO(ts_tree) TSTree *tree = parse(parser, rewritten ?: syntax->text, syntax->size);
	if (!tree)
		return -ETIMEDOUT;
	if (language->uncover)
		uncover(parser, language, syntax, &tree);

	TSNode root = ts_tree_root_node(tree);
	syntax->has_errors = ts_node_has_error(root);
	walk_tree(find_grammar(parser, language), root, rewritten ?: syntax->text, scope, syntax);
	if (package && language->name_package)
		read_package(language, syntax, root, package);
	if (package && rewritten)
		c_repair_functions(syntax, rewritten, scope, language == &language_cpp);
	return 0;
}

int parser_read(struct parser *parser, const struct language *language, const char *scope,
		struct syntax *syntax, struct buf *package)
{
	return read_text(parser, language, scope, syntax, package);
}

int parser_read_statements(struct parser *parser, const struct language *language,
			   struct syntax *syntax)
{
	return read_text(parser, language, "", syntax, NULL);
}
