/* A parsed text boiled down to what comparing it with another version needs. */
#pragma once

#include "detector/source/parse/syntax.h"

/* Consecutive tokens of one statement. Of a loop or branch, these are its head. */
struct run {
	uint64_t hash;
	uint32_t statement; /* in the outline's, or SYNTAX_NONE */
};

struct outline_call {
	const char *name;
	uint32_t loop_depth, statement;
};

/* A function. The tokens of a named function inside it are not its own. */
struct definition {
	const char *name, *parameters; /* the name lacks the file's package */
	struct span span;
	uint32_t first_line, last_line; /* from 0 */
	uint64_t own_name_hash;
	/* Of its tokens, with a blank wherever its own name stands, so that a rename keeps it. */
	uint64_t hash;
	LIST(uint32_t) tokens; /* hashed likewise */
	LIST(struct run) runs;
	LIST(struct outline_call) calls;
	uint32_t first_statement, end_statement;
};

/* A statement or directive at the top of the file, less the functions inside it. */
struct declaration {
	uint64_t hash;
	uint32_t first_line, end_line; /* in the outline's lines */
};

/* The part of a declaration that is on one line. */
struct outline_line {
	uint64_t hash;
	uint32_t first_name, end_name; /* in line_names */
	const char *defines; /* the innermost constant, variable, field, type or macro; may be "" */
	bool is_macro;
};

struct outline {
	LIST(struct definition) definitions;
	LIST(struct syntax_statement) statements;
	LIST(struct declaration) declarations;
	LIST(struct outline_line) lines;
	LIST(const char *) line_names;
	struct strtab names;
	size_t bytes; /* roughly what it all takes */
};

/* Takes the statements and names out of syntax. */
struct outline *outline_new(struct syntax *syntax);
void outline_free(struct outline *outline);
/* An identifier as it stands among a definition's tokens. */
uint32_t outline_token(const char *identifier);
