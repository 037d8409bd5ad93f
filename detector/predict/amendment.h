/* The ways to take back part of a change: each removes or replaces what it calls or imports. */
#pragma once

#include "detector/predict/shape.h"
#include "detector/source/changes.h"

/* Text of the function as it is after the change. */
struct site {
	uint32_t line;	    /* in the file */
	struct span name;   /* of the callee; empty for an import */
	struct span extent; /* what a removal takes out */
};

/* An added import, or the calls of one function on added lines, either in loops or outside them. */
struct addition {
	const char *name; /* for an import, its whole statement */
	bool is_import, is_in_loop;
	LIST(struct site) sites;
};

struct additions {
	LIST(struct addition) items;	 /* in the order of the text */
	LIST(const char *) replacements; /* the functions that the change no longer calls */
	struct strtab names;
};

struct amendment {
	const struct addition *addition;
	const char *replacement; /* NULL removes it */
};

struct additions additions_find(const struct function_change *change, struct parser *parser);
void additions_clear(struct additions *additions);
/* The text with these amendments made, for the caller to free. It need not compile. */
char *amendments_apply(const char *text, const struct amendment *amendments, size_t count);
