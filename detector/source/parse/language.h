/*
 * What we need to know of a language: which nodes of its tree-sitter grammar play which role, and
 * how its functions are named. Each is one file under languages/.
 */
#pragma once

#include <tree_sitter/api.h>

#include "base/buf.h"
#include "detector/source/parse/syntax.h"

enum role {
	ROLE_FUNCTION,	   /* may define a function; name_function decides */
	ROLE_SCOPE,	   /* adds its name to those of the functions inside */
	ROLE_WRAPPER,	   /* belongs to the function that it holds: template<>, export */
	ROLE_SOLE_WRAPPER, /* likewise, if it holds nothing else */
	ROLE_PREFIX,	   /* belongs to the function that follows it: an attribute */
	ROLE_BLOCK,	   /* its children are statements */
	ROLE_LOOP,
	ROLE_LOOP_CLAUSE, /* part of a loop's head */
	ROLE_BRANCH,
	ROLE_CALL,
	ROLE_COMMENT,
	ROLE_DOCUMENTATION, /* a comment if all it holds is a ROLE_STRING */
	ROLE_STRING,	    /* whose kind of quotes is layout */
	ROLE_ATOM,	    /* one token, whatever is inside */
	ROLE_PROSE,	    /* words whose spacing is layout */
	ROLE_TUPLE,	    /* where the comma of (x,) is no layout */
	ROLE_OPTIONAL_COMMAS,
	ROLE_OPERATOR,	    /* whose extent brackets can change */
	ROLE_GROUP,	    /* its brackets only group */
	ROLE_OPERAND_GROUP, /* likewise, directly under a ROLE_OPERATOR */
	ROLE_MACRO_INPUT,
	ROLE_COUNT
};

struct naming {
	/* Given: */
	const char *text;
	TSNode node;
	const TSNode *ancestors; /* the root first */
	size_t depth;
	const char *scope; /* the qualified name of what encloses node, or "" */
	bool is_in_function;
	/* To fill: */
	struct buf name; /* without scope */
	struct buf parameters;
	bool is_beside_scope; /* it takes the scope around the innermost one */
	struct span own_name;
};

/* Reads files of the same revision, to learn a package's name. */
struct manifests {
	/* NULL if there is no such file. folder is "" or ends in '/'. */
	const char *(*read)(struct manifests *self, const char *folder, const char *name);
};

struct language {
	const char *name;
	const char *extensions; /* separated by spaces, as are the roles' node types */
	const TSLanguage *(*grammar)(void);
	const char *roles[ROLE_COUNT];
	const char *separator;	     /* before a function's name */
	const char *scope_separator; /* between scopes, if that differs */
	const char *pragma;	     /* a comment that starts so instructs the compiler */
	bool has_preprocessor;
	bool has_optional_semicolons;

	/* False if the node is a closure or no definition. */
	bool (*name_function)(struct naming *naming);
	/* False if the node adds no name. NULL takes the node's `name` field. */
	bool (*name_scope)(struct naming *naming);
	/* Optional. Appends what the file says of its package, given the root node. */
	void (*name_package)(struct naming *naming);
	/* Optional. Turns package, as the file states it, into the qualifier of its functions. */
	void (*qualify)(struct manifests *manifests, const char *path, struct buf *package);
	/* Optional. Mends, in a copy of the text, what keeps the grammar from seeing functions. */
	void (*uncover)(TSNode root, char *text);
};

extern const struct language language_c, language_cpp, language_go, language_java,
	language_javascript, language_python, language_rust, language_tsx, language_typescript;

/* NULL if the file is in none of them. A header counts as C. */
const struct language *language_of_path(const char *path);
/* Equal for C and C++, and for JavaScript and TypeScript, which share their functions. */
uint64_t language_family(const struct language *language);

/* For the descriptions. Each accepts a null node. */
bool node_is(TSNode node, const char *types);
TSNode node_field(TSNode node, const char *field);
/* The first and last named child that is no comment. */
TSNode node_first(TSNode node);
TSNode node_last(TSNode node);
struct span node_span(TSNode node);
TSNode naming_ancestor(const struct naming *naming, size_t generations);
/* Appends the node's text to the name, and notes it as the function's own name. */
void naming_add(struct naming *naming, TSNode node);
/* Appends the node's text to the parameters, on one line. */
void naming_add_parameters(struct naming *naming, TSNode node);
/* Takes the fields `name` and `parameters`; false unless there is a name and a `body`. */
bool naming_from_fields(struct naming *naming);
/* Appends text with each run of white space as one space. */
void add_on_one_line(struct buf *out, const char *text, struct span span);
/* Takes the last part off a folder, "" or ending in '/'. False if it is "" already. */
bool folder_go_up(char *folder);
