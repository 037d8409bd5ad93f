/* What the syntax tree of one version of a function shows: its calls, and the loops around them. */
#pragma once

#include "detector/source/parse/parser.h"

struct shape_call {
	const char *name; /* the callee's last name part */
	uint32_t offset;  /* of that name in the text */
	uint32_t loop_depth;
};

/* All zeros is a function with no calls or loops. */
struct shape {
	LIST(struct shape_call) calls; /* by name, then loop depth, then offset */
	uint32_t loops, deepest_loop;
	struct strtab names;
};

/*
 * text is a function cut out of its file, or just some of its lines. The shape is empty if text is
 * NULL or too long, or if the path is in no known language.
 */
struct shape shape_read(struct parser *parser, const char *path, const char *text);
void shape_clear(struct shape *shape);
/* By name, then loop depth. */
int shape_call_compare(const struct shape_call *a, const struct shape_call *b);
bool shape_calls(const struct shape *shape, const char *name);
