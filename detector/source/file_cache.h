/* Source files by blob id, each parsed piece by piece and only as far as someone asks. */
#pragma once

#include <git2.h>

#include "detector/source/parse/language.h"
#include "detector/source/parse/outline.h"

struct file_piece {
	struct span span;
	uint32_t first_line; /* from 1 */
	uint64_t hash;	     /* equal hashes give equal outlines */
	const char *scope;
	struct outline *outline; /* NULL until source_file_outline */
};

struct source_file {
	git_oid blob;
	const struct language *named_language; /* what its extension says */
	const struct language *language;
	char *text; /* without a byte order mark or NULs; UTF-16 is converted */
	LIST(struct file_piece) pieces;
	struct strtab scopes;
	struct buf package; /* as the file states it, once its only piece is parsed */

	struct file_cache *cache;
	size_t bytes;
	bool defeats_parser;
	struct source_file *prev, *next;
};

struct file_cache *file_cache_new(size_t max_bytes);
void file_cache_free(struct file_cache *cache);

/*
 * These two return a file that stays until source_file_release, however full the cache is. NULL
 * from the first means that it is not cached, and from the second that it is no text.
 */
struct source_file *file_cache_find(struct file_cache *cache, const git_oid *blob,
				    const struct language *language);
struct source_file *file_cache_add(struct file_cache *cache, const git_oid *blob,
				   const struct language *language, const char *data, size_t size);
void source_file_release(struct source_file *file);
DEFINE_AUTO(source_file, struct source_file, source_file_release)

/* NULL if the piece defeats the parser. */
const struct outline *source_file_outline(struct source_file *file, struct file_piece *piece);
/* Fills an empty out with what precedes its functions' names, as "com.shop.". Parse it first. */
void source_file_qualifier(struct source_file *file, struct manifests *manifests, const char *path,
			   struct buf *out);
