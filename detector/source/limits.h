/* Limits on what a repository can ask of us, beside LIMIT_SOURCE_FILE_BYTES. */
#pragma once

#include "schema/limits.h"

/* A remote that has not listed its references by then is taken to be down. */
#define LIMIT_REMOTE_ANSWER_SECONDS 30
/* A first fetch of Linux takes about ten minutes. */
#define LIMIT_FETCH_SECONDS 3600
/* The parsers read megabytes a second; only error recovery on garbage takes this long. */
#define LIMIT_PARSE_SECONDS 30
/* Blame goes through history in order, so this need only hold the files that change often. */
#define LIMIT_SOURCE_CACHE_BYTES (64u << 20)
/* Classes, modules and named functions inside each other; deeper ones count as their parent's. */
#define LIMIT_SOURCE_NESTING 32u
/* Added and removed files compared for similarity. Functions are followed without this too. */
#define LIMIT_RENAME_CANDIDATES 1000u
/* Parsed in search of one function by its name alone; a few seconds' work. */
#define LIMIT_SOURCE_SEARCH_BYTES (8u << 20)
