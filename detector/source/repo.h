/* A git repository, only ever read. A handle belongs to one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/mem.h"

#define COMMIT_TEXT_SIZE 41

struct repo;

/*
 * location is a work tree, a folder inside one, a bare repository or a URL. A URL is mirrored under
 * cache_dir, and fetched again when a revision is missing or is not a hash.
 */
int repo_open(const char *location, const char *cache_dir, struct repo **out, struct error *error);
void repo_free(struct repo *repo);
DEFINE_AUTO(repo, struct repo, repo_free)

/*
 * What to store so that it opens again from any folder: an absolute path, or the URL. It is safe to
 * show, since a URL's credentials stay in its mirror.
 */
const char *repo_location(const struct repo *repo);
/* The full hash of the commit that a revision names. */
int repo_resolve(struct repo *repo, const char *revision, char hash[COMMIT_TEXT_SIZE],
		 struct error *error);

/* The newest commit that both revisions descend from. */
int repo_merge_base(struct repo *repo, const char *one, const char *other,
		    char hash[COMMIT_TEXT_SIZE], struct error *error);

struct commit {
	char hash[COMMIT_TEXT_SIZE];
	char *subject, *author; /* "Name <address>" */
	int64_t time;
	bool is_merge;
	/* The old revision has this commit and the new one lacks it, so its effect is undone. */
	bool is_dropped;
};

struct commit_list {
	struct commit *items;
	size_t count, capacity;
};

/* The commits that only one of the two has, merged branches included, parents before children. */
int repo_commits(struct repo *repo, const char *old, const char *new, struct commit_list *out,
		 struct error *error);
/* The hash of a commit's parent, the first being number 0. False if it has no such parent. */
bool repo_parent_hash(struct repo *repo, const char *hash, unsigned number,
		      char parent[COMMIT_TEXT_SIZE]);
/* Appends the one commit that a revision names. */
int repo_describe(struct repo *repo, const char *revision, struct commit_list *list,
		  struct error *error);
void commit_list_clear(struct commit_list *list);
