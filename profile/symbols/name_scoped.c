/*
 * Demangled C++ and Rust: components between "::", each with optional template arguments and
 * parameters, perhaps after a return type. Working on text serves symbols, DWARF and the output
 * of other profilers alike.
 */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "profile/symbols/name_forms.h"

#define OPERATOR "operator"

struct span {
	const char *start, *end;
};

struct parser {
	const char *at;
	struct buf *out;
	struct span parameters; /* of the last component */
	struct span trait;
	bool is_template, is_closure, had_return_type;
};

static bool skip(const char **at, const char *prefix)
{
	if (**at != *prefix || !text_starts_with(*at, prefix))
		return false;
	*at += strlen(prefix);
	return true;
}

static bool skip_any(const char **at, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (skip(at, *prefixes))
			return true;
	return false;
}

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80);
}

/* Past "operator" and its sign, or NULL. Longer signs come before their prefixes. */
static const char *after_operator(const char *at)
{
	static const char *const signs[] = { "()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>",
					     "<=", ">=", "==",	"!=",  "&&",  "||",  "++", "--",
					     "->", "+=", "-=",	"*=",  "/=",  "%=",  "&=", "|=",
					     "^=", "<",	 ">",	"+",   "-",   "*",   "/",  "%",
					     "&",  "|",	 "^",	"~",   "!",   "=",   ",",  NULL };

	return skip(&at, OPERATOR) && skip_any(&at, signs) ? at : NULL;
}

/* Past the parenthesis that closes the one at `at`, or NULL. */
static const char *after_parentheses(const char *at)
{
	for (int depth = 0; *at; at++) {
		depth += (*at == '(') - (*at == ')');
		if (!depth)
			return at + 1;
	}
	return NULL;
}

/* Past something in template arguments whose < or > is no bracket; `at` if there is none. */
static const char *after_non_bracket(const char *at)
{
	static const char *const comparisons[] = { "<<", "<=", ">=", "<", NULL };
	const char *end = after_operator(at);

	if (end)
		return end;
	/* Whole words, since expect_operator<T> holds no operator. */
	for (end = at; is_word(*end);)
		end++;
	if (end > at)
		return end;
	if (*at != '(') {
		skip(&at, "->");
		return at;
	}
	end = after_parentheses(at);
	if (end)
		skip_any(&end, comparisons);
	return end;
}

/* Past the angle bracket that closes the one at `at`, or NULL. */
static const char *after_angles(const char *at)
{
	for (int depth = 0; at && *at;) {
		const char *next = after_non_bracket(at);

		if (next != at) {
			at = next;
			continue;
		}
		depth += (*at == '<') - (*at == '>');
		at++;
		if (!depth)
			return at;
	}
	return NULL;
}

/* The first `word` of span that is outside all angle brackets, or NULL. */
static const char *find_outside(struct span span, const char *word)
{
	for (const char *at = span.start; at && at < span.end;
	     at = *at == '<' ? after_angles(at) : at + 1)
		if (text_starts_with(at, word))
			return at;
	return NULL;
}

static void add_without_arguments(struct buf *out, struct span span, char stop)
{
	for (const char *at = span.start; at && at < span.end && *at != stop;) {
		if (text_starts_with(at, "::<"))
			at += 2;
		if (*at == '<')
			at = after_angles(at);
		else
			buf_add_u8(out, *at++);
	}
}

/* A Rust type as a path. False for those that have none: closures, projections, functions. */
static bool add_rust_type(struct buf *out, struct span type)
{
	static const char *const indirections[] = { "&", "mut ", "*const ", "*mut ", "dyn ", NULL };

	while (skip_any(&type.start, indirections))
		;
	if (*type.start == '[')
		buf_add_text(out, find_outside(type, ";") ? "array" : "slice");
	else if (*type.start == '(')
		buf_add_text(out, "tuple");
	else if (is_word(*type.start) && !find_outside(type, "{") && !find_outside(type, "fn("))
		add_without_arguments(out, type, ' ');
	else
		return false;
	return true;
}

/* <Type>, <Type as Trait>, <impl Type> or <impl Trait for Type>: replaces the path so far. */
static bool read_rust_impl(struct parser *p)
{
	const char *end = after_angles(p->at);

	if (!end || !text_starts_with(end, "::"))
		return false;

	struct span type = { p->at + 1, end - 1 }, trait = {};
	bool trait_is_first = skip(&type.start, "impl ");
	const char *word = trait_is_first ? " for " : " as ", *middle = find_outside(type, word);

	if (middle) {
		struct span left = { type.start, middle },
			    right = { middle + strlen(word), type.end };

		trait = trait_is_first ? left : right;
		type = trait_is_first ? right : left;
	}
	p->at = end;
	p->out->size = 0;
	if (add_rust_type(p->out, type))
		p->trait = trait;
	else
		add_without_arguments(p->out, trait, ' ');
	return true;
}

static bool is_closure(const char *at)
{
	static const char *const marks[] = { "{lambda",	   "'lambda",	"<lambda(",   "{{closure}}",
					     "{closure",   "{async_",	"{coroutine", "{generator",
					     "{{constant", "{constant", NULL };

	return skip_any(&at, marks) || (skip(&at, "$_") && isdigit((unsigned char)*at));
}

/* Components that say nothing about the source. */
static bool skip_nameless(struct parser *p)
{
	static const char *const namespaces[] = { "(anonymous namespace)", "{anonymous}", NULL };
	static const char *const braced[] = { "{impl#", "{shim:", "{unnamed type#", "{default arg#",
					      NULL };

	if (skip_any(&p->at, braced)) {
		p->at += strcspn(p->at, "}");
		return skip(&p->at, "}");
	}
	return skip_any(&p->at, namespaces);
}

/* "operator new[]", "operator bool", "operator std::vector<int>", "operator void (*)(int)" */
static const char *after_conversion(const char *at)
{
	if (!skip(&at, OPERATOR " ") && !skip(&at, OPERATOR "\"\""))
		return NULL;
	while (at && *at && *at != '(' && !text_starts_with(at, "[abi:"))
		at = *at == '<' ? after_angles(at) : at + 1;
	if (at && *at == '(' && at[-1] == ' ' && (at = after_parentheses(at)) && *at == '(')
		at = after_parentheses(at);
	return at;
}

static bool is_java_initialiser(const char *at)
{
	return text_starts_with(at, "<init>") || text_starts_with(at, "<clinit>");
}

static void read_word(struct parser *p)
{
	const char *start = p->at, *end = after_operator(start);

	if (end) {
		buf_add(p->out, start, end - start);
		p->at = end + text_starts_with(end, " <");
	} else if ((end = after_conversion(start))) {
		add_without_arguments(p->out, (struct span){ start, end }, 0);
		p->at = end;
	} else {
		end = start + strcspn(start, "<([{: ");
		/* Java's Shop.<init> and Shop::<init>, Python's Shop.<lambda> */
		if (*end == '<' && (end == start || end[-1] == '.'))
			end += strcspn(end, "( ");
		buf_add(p->out, start, end - start);
		p->at = end;
	}
}

/* [abi:cxx11], a crate's [5f3a9c], {{vtable.shim}} */
static bool skip_tag(struct parser *p)
{
	const char *at = p->at;

	if (skip(&at, "[abi:"))
		at += strcspn(at, "]");
	else if (skip(&at, "["))
		at += strspn(at, "0123456789abcdef");
	else
		return skip(&p->at, "{{vtable.shim}}") || skip(&p->at, "{{reify.shim}}");
	if (*at != ']' || (p->at[1] != 'a' && at[1] != ':'))
		return false;
	p->at = at + 1;
	return true;
}

static bool read_arguments(struct parser *p)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&",
						  " &",	    " noexcept", NULL };

	while (skip_tag(p))
		;
	if (*p->at == '<') {
		p->is_template = true;
		p->at = after_angles(p->at);
	}
	if (p->at && *p->at == '(') {
		p->parameters.start = p->at;
		p->at = after_parentheses(p->at);
		while (p->at && skip_any(&p->at, qualifiers))
			;
		p->parameters.end = p->at;
	}
	return p->at;
}

static bool read_component(struct parser *p)
{
	if (skip_nameless(p))
		return true;
	if (*p->at == '<' && (!p->out->size || text_starts_with(p->at, "<impl ")))
		return read_rust_impl(p);
	/* Rust's generic arguments are a component of their own. */
	if (*p->at != '<' || is_java_initialiser(p->at)) {
		if (p->out->size)
			buf_add_text(p->out, "::");
		p->parameters = (struct span){};
		read_word(p);
	}
	return read_arguments(p);
}

static bool read_path(struct parser *p)
{
	while (!is_closure(p->at)) {
		if (!read_component(p))
			return false;
		if (skip(&p->at, "::"))
			continue;
		if (*p->at != ' ' && *p->at != '*' && *p->at != '&')
			return !*p->at &&
			       (!p->had_return_type || p->parameters.start || p->is_template);
		p->out->size = 0;
		*p = (struct parser){ p->at + strspn(p->at, " *&"), p->out,
				      .had_return_type = true };
	}
	p->is_closure = true;
	if (!p->out->size)
		buf_add_text(p->out, "{lambda}");
	return true;
}

static void keep_parameters(const struct parser *p, struct buf *out)
{
	if (p->trait.start) {
		buf_add_text(out, "as ");
		add_without_arguments(out, p->trait, ' ');
	} else if (p->parameters.start && !p->is_template) {
		buf_add(out, p->parameters.start, p->parameters.end - p->parameters.start);
	}
}

bool name_from_scoped(struct name *name, const char *text)
{
	struct parser p = { .at = text, .out = &name->text };

	name->text.size = 0;
	if (!read_path(&p) || !name->text.size ||
	    strchr(".:", name->text.data[name->text.size - 1]))
		return false;
	if (!name->parameters.size)
		keep_parameters(&p, &name->parameters);
	name->is_closure |= p.is_closure;
	return true;
}
