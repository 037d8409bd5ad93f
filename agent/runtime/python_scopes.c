#include "agent/runtime/python_scopes.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* CPython's own limit on indentation. */
#define MAX_DEPTH 100
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* What a `def` or a `class` opens. */
struct scope {
	size_t indent;
	const char *name;
	size_t length;
	bool is_function;
};

struct scanner {
	const char *at;
	uint32_t line;
	struct scope scopes[MAX_DEPTH];
	size_t depth;
};

static void advance(struct scanner *scanner)
{
	scanner->line += *scanner->at == '\n';
	scanner->at += *scanner->at != 0;
}

/* Steps over a backslash and what it escapes, which may be a line end of two characters. */
static void skip_escape(struct scanner *scanner)
{
	scanner->at += 1 + (scanner->at[1] == '\r');
	advance(scanner);
}

static void skip_string(struct scanner *scanner)
{
	const char *quotes = scanner->at;
	size_t count = quotes[1] == *quotes && quotes[2] == *quotes ? 3 : 1;

	for (scanner->at += count; *scanner->at;) {
		if (*scanner->at == *quotes && !strncmp(scanner->at, quotes, count)) {
			scanner->at += count;
			return;
		}
		if (*scanner->at == '\\')
			skip_escape(scanner);
		else
			advance(scanner);
	}
}

/* To the start of the next logical line. */
static void skip_statement(struct scanner *scanner)
{
	for (long brackets = 0; *(scanner->at += strcspn(scanner->at, "\n#\\'\"()[]{}"));) {
		char next = *scanner->at;

		if (next == '#') {
			scanner->at = strchrnul(scanner->at, '\n');
		} else if (next == '\\') {
			skip_escape(scanner);
		} else if (next == '\'' || next == '"') {
			skip_string(scanner);
		} else {
			advance(scanner);
			if (next != '\n')
				brackets += strchr("([{", next) ? 1 : -1;
			else if (brackets <= 0)
				return;
		}
	}
}

static bool skip_word(const char **at, const char *word)
{
	size_t length = strlen(word);

	if (strncmp(*at, word, length) != 0 || !isblank((unsigned char)(*at)[length]))
		return false;
	*at += length + strspn(*at + length, " \t");
	return true;
}

/* The name is left NULL if the statement opens no scope. */
static struct scope read_scope(const char *at, size_t indent)
{
	struct scope scope = { indent };

	skip_word(&at, "async");
	scope.is_function = skip_word(&at, "def");
	if (!scope.is_function && !skip_word(&at, "class"))
		return scope;
	scope.name = at;
	while (isalnum((unsigned char)*at) || *at == '_' || *at & 0x80)
		at++;
	scope.length = (size_t)(at - scope.name);
	return scope;
}

static char *join_scopes(const struct scanner *scanner, const char *name)
{
	struct buf out = {};

	for (size_t i = 0; i < scanner->depth; i++) {
		buf_add(&out, scanner->scopes[i].name, scanner->scopes[i].length);
		buf_add_text(&out, scanner->scopes[i].is_function ? ".<locals>." : ".");
	}
	buf_add_text(&out, name);
	return buf_take_text(&out);
}

char *python_qualify(const char *source, const char *name, uint32_t line)
{
	struct scanner scanner = { source + 3 * text_starts_with(source, BYTE_ORDER_MARK), 1 };

	while (*scanner.at && strcmp(name, "<module>") != 0) {
		size_t indent = strspn(scanner.at, " \t\f");
		const char *start = scanner.at + indent;
		struct scope scope = read_scope(start, indent);

		skip_statement(&scanner);
		if (strchr("#\r\n", *start))
			continue;
		while (scanner.depth && scanner.scopes[scanner.depth - 1].indent >= indent)
			scanner.depth--;

		bool is_reached = scanner.line > line || (!*scanner.at && scanner.line == line);
		/* A lambda or comprehension is anywhere in a statement, a function at its
		 * decorators. */
		if (is_reached && *name == '<')
			return join_scopes(&scanner, name);
		if (is_reached && *start != '@')
			return scope.name && scope.length == strlen(name) &&
					       !memcmp(scope.name, name, scope.length) ?
				       join_scopes(&scanner, name) :
				       NULL;
		if (scope.name && scanner.depth < MAX_DEPTH)
			scanner.scopes[scanner.depth++] = scope;
	}
	return NULL;
}
