/* What a parser found in a text, in terms that are the same for every language. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/strtab.h"

#define SYNTAX_NONE UINT32_MAX

/* Byte offsets; end is just past the last byte. */
struct span {
	uint32_t start, end;
};

/* Comments and white space give no tokens. */
struct token {
	struct span span;
	/* How many statements end here: what stands for newlines and for Python's indentation. */
	uint16_t statement_ends;
	uint8_t operator_ends;	   /* likewise, for the brackets that only group */
	bool is_layout : 1;	   /* in the function's text, but not compared */
	bool is_quote : 1;	   /* opens or closes a string, with either kind of quote */
	bool is_name : 1;	   /* an identifier, not a keyword */
	bool is_directive : 1;	   /* part of a preprocessor line */
	bool starts_directive : 1; /* its '#' */
	bool is_hidden : 1;	   /* from the parser, which it would mislead */
};

struct token_list {
	struct token *items;
	size_t count, capacity;
};

struct syntax_function {
	struct span span;
	struct span own_name;	   /* where the last part of its name is written */
	uint32_t name, parameters; /* in names */
};

struct syntax_statement {
	struct span span;
	struct span defines; /* outside functions, the name that it declares */
	uint32_t parent;
	uint32_t guard_depth; /* the loops and branches around it in its function */
	uint32_t loop_depth;  /* the loops among those, and itself if it is one */
	bool is_guard;	      /* a loop or a branch */
	bool is_loop;
};

struct syntax_call {
	struct span name;
	uint32_t loop_depth;
};

/* Every list is in the order of the text, what encloses before what it encloses. */
struct syntax {
	const char *text;
	uint32_t size;
	struct token_list tokens;
	LIST(struct syntax_function) functions;
	LIST(struct syntax_statement) statements;
	LIST(struct syntax_call) calls;
	struct strtab names;
	bool has_errors;
};

static inline void syntax_clear(struct syntax *syntax)
{
	free(syntax->tokens.items);
	free(syntax->functions.items);
	free(syntax->statements.items);
	free(syntax->calls.items);
	strtab_clear(&syntax->names);
}

static inline uint32_t span_size(struct span span)
{
	return span.end - span.start;
}

static inline bool span_is(const char *text, struct span span, const char *word)
{
	return span_size(span) == strlen(word) && !memcmp(text + span.start, word, strlen(word));
}

/* Whether the span's text is one of the words, which spaces separate. */
static inline bool span_is_one_of(const char *text, struct span span, const char *words)
{
	const char *word = text + span.start, *at = span_size(span) && *word ? words : NULL;

	for (; at && (at = strchr(at, *word)); at++)
		if ((at == words || at[-1] == ' ') && strcspn(at, " ") == span_size(span) &&
		    !memcmp(word, at, span_size(span)))
			return true;
	return false;
}

/* The position of the first token that starts at or after offset. */
static inline size_t token_at(const struct token_list *tokens, uint32_t offset)
{
	size_t low = 0, high = tokens->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (tokens->items[middle].span.start < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
