/*
 * A function's change as the models see it: named numbers, called terms. Training and prediction
 * both come through here, so that they cannot drift apart. A term's name is part of the model
 * file's format.
 */
#pragma once

#include "base/arena.h"
#include "detector/predict/patch.h"
#include "detector/predict/shape.h"

#define MAX_CONTEXT_LINES 7

/* Where a term comes from. A model sees a set of these. */
enum term_source {
	/* 0 to MAX_CONTEXT_LINES: a word at that distance from the nearest changed line */
	SOURCE_SIZE = MAX_CONTEXT_LINES + 1,
	SOURCE_EXTENT, /* other counts that ignore the code */
	SOURCE_SYNTAX,
	SOURCE_CALLEE,
	SOURCE_PRODUCTION,
	/* Categories, of which a change has at most one each. */
	SOURCE_FOLDER_1,
	SOURCE_FOLDER_2,
	SOURCE_FOLDER_3,
	SOURCE_EXTENSION,
	SOURCE_TEAM,
	SOURCE_TENURE,
	SOURCE_COUNT,
};
#define FIRST_CATEGORY SOURCE_FOLDER_1
#define SOURCES_WORDS(context_lines) ((2u << (context_lines)) - 1)

struct term {
	uint32_t name : 27; /* in the table that example_new was given */
	uint32_t source : 5;
	float value; /* above zero; a term that would be zero is left out */
};

struct example {
	struct term *terms; /* by name, then source */
	uint32_t term_count;
	/* Only in training: */
	uint32_t release; /* the rows that shipped together have one number */
	int64_t time;
	bool is_regression;
};

/* What is known of a change before it ships. What is not known is NULL, or NAN. */
struct change {
	const char *path, *diff;
	const char *sources[2]; /* by side; without either, the diff's lines are parsed instead */
	const char *team, *tenure;
	double files_changed; /* together with it */
	double gcpu_before, new_callees_gcpu;
};

/* A change with its texts taken apart, which is the costly step. It points into the change. */
struct dissection {
	struct patch patch;
	struct shape shapes[2];
};

/* Without a parser, the shapes stay empty. */
struct dissection change_dissect(const struct change *change, struct parser *parser);
void dissection_clear(struct dissection *dissection);

/* Adds the terms' names to `names`, and puts the terms in the arena. */
struct example example_new(const struct change *change, const struct dissection *dissection,
			   struct strtab *names, struct arena *arena);
/* Corrects a count of files that was given before it was known. */
void example_set_files_changed(struct example *example, struct strtab *names, double files);
