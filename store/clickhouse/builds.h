/*
 * What a handle remembers of build ids. Ingest asks about each of a window's binaries, and a
 * statement for each would cap a collector at a few hundred hosts. So once for each batch, or each
 * second, the handle asks only which builds have news, and forgets those.
 */
#pragma once

#include "store/clickhouse/facts.h"

struct known_build {
	bool has_quality, has_releases;
	uint32_t quality;
	struct release_list releases;
};

/* Lasts until the next call. */
struct known_build *ch_recall_build(struct ch *ch, const char *build_id);
/* Makes the next recall ask for news. */
void ch_doubt_builds(struct ch *ch);
void ch_forget_builds(struct ch *ch);

/* To be written with or after a change to the build. */
struct fact ch_build_news(struct ch *ch, const char *build_id);
