/*
 * The functions that differ between two revisions. Tokens are compared, so comments and layout are
 * no change.
 */
#pragma once

#include "base/buf.h"
#include "base/strtab.h"
#include "detector/source/repo.h"

struct call_site {
	const char *name; /* the callee's last name part: `flush` in `out->flush()` */
	uint32_t loop_depth;
	/* The edit changed this call's statement, or the head of a loop or branch around it. */
	bool is_edited;
};

/* One side of a changed function. */
struct function_version {
	const char *name; /* qualified as in profile/names.h; NULL if the function does not exist */
	const char *parameters;
	const char *path;
	const char *text; /* the whole definition, as it is in the file; may not be UTF-8 */
	uint32_t first_line, last_line;
	const struct call_site *calls;
	size_t call_count;
	uint64_t hash; /* of its tokens but for its own name; good within one process */
};

struct function_change {
	struct function_version before, after;
	const char *language; /* "c", "cpp", "rust", "go", "python", "java", "javascript",
				 "typescript" */
	bool is_renamed;      /* the name differs */
	bool is_edited; /* a token other than its own name differs; true if added or removed */
	uint32_t lines_added, lines_removed;
};

/* A change outside any function: a constant, a macro, a type, a build or data file. */
struct outside_change {
	const char *path;
	bool is_source;		  /* in a language that is parsed */
	const char *const *names; /* the identifiers on its changed lines, or that it defines */
	size_t name_count;
	/*
	 * The macros, and the constants, variables, fields and types of both sides, that it alters.
	 */
	const char *const *defines;
	size_t define_count;
};

struct change_set {
	LIST(struct function_change) functions; /* by path, then line */
	LIST(struct outside_change) outside;
	struct strtab texts;
	LIST(void *) allocations;
};

void change_set_clear(struct change_set *set);
/* The files in which a function changed. */
size_t change_set_file_count(const struct change_set *set);

/*
 * Compares the two trees; neither need descend from the other. A function that only moved is no
 * change.
 */
int changes_between(struct repo *repo, const char *old, const char *new, struct change_set *out,
		    struct error *error);
/* The same up to the files on disk, new ones included unless git ignores them. */
int changes_to_work_tree(struct repo *repo, const char *old, struct change_set *out,
			 struct error *error);
/*
 * What one commit did: its difference from its parent, reversed if it is dropped. For a merge, only
 * what differs from every parent, which is the work of resolving it.
 */
int changes_of_commit(struct repo *repo, const struct commit *commit, struct change_set *out,
		      struct error *error);

/* Appends a unified diff of the function's two texts, with the files' line numbers. */
void function_change_diff(const struct function_change *change, unsigned context_lines,
			  struct buf *out);

/* The side that names the change: after, unless the function was removed. */
static inline const struct function_version *function_change_subject(
	const struct function_change *change)
{
	return change->after.name ? &change->after : &change->before;
}
