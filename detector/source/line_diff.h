/* git's diff of two texts, with its indent heuristic. Space at the end of a line is no change. */
#pragma once

#include <stddef.h>

#include "detector/source/side.h"

/* By side. Lines count from 1; an empty run is given by the line before it. */
struct hunk {
	int starts[2], counts[2];
};

struct diff_listener {
	void (*on_hunk)(void *context, const struct hunk *hunk);
	/* mark is ' ', '-' or '+', and text has no newline. May be NULL. */
	void (*on_line)(void *context, char mark, const char *text, size_t length);
	void *context;
};

/* A text is lines with newlines between them. NULL has none, and "" has one. */
void line_diff(const char *before, const char *after, unsigned context_lines,
	       const struct diff_listener *listener);
