/* What the exports of tuples and of series share: how rows are chosen, and the manifest. */
#pragma once

#include "base/json.h"
#include "base/rows/writer.h"
#include "schema/version.h"
#include "store/store.h"

#define DOWNLOAD_PROGRAM "stackshift version " STACKSHIFT_VERSION

struct download_options {
	enum row_format format;
	const char *service; /* NULL for all */
	struct string_list paths;
	int64_t since, until; /* [since, until); 0 leaves that end open */
};

/* Fills a struct download_options. */
extern const struct setting download_option_settings[];

bool download_covers_time(const struct download_options *options, int64_t time);
/* A pattern is a file, a folder or a shell wildcard in which * also matches /. */
bool download_covers_path(const struct download_options *options, const char *path);
/* -ENOENT for a service that the store has never seen, which is more likely a slip than a wish. */
int download_check(const struct download_options *options, struct store *store,
		   struct error *error);

/* A manifest, to whose "settings" the caller adds its own. It holds nothing of when it was made. */
json_t *download_manifest(const char *table, const struct download_options *options,
			  const struct row_totals *totals);
/* null for 0, and for the end of time. */
json_t *download_time(int64_t time);
/* A pattern is a file, a folder, or a wildcard in which * also matches /. */
bool path_matches_any(const struct string_list *patterns, const char *path);
