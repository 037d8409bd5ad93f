/*
 * The source files of one git tree, and its go.mod and Cargo.toml files, each of those read once.
 */
#pragma once

#include "detector/source/file_cache.h"
#include "detector/source/git.h"

struct tree_files {
	struct manifests manifests;
	struct repo *repo;
	git_tree *tree;
	struct strtab paths; /* of the manifests that were asked for */
	LIST(char *) texts;  /* in the order of paths; NULL for a file that is not there */
};

struct tree_files tree_files_of(struct repo *repo, git_tree *tree);
void tree_files_clear(struct tree_files *files);
/*
 * Leaves *out NULL unless the entry is a text file in a known language. It may do so too if word is
 * not NULL and the file lacks it.
 */
int tree_files_read(struct tree_files *files, const git_diff_file *entry, const char *word,
		    struct source_file **out, struct error *error);
