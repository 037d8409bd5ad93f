/* --repo and --cache, for the commands that read a repository without a data folder. */
#pragma once

#include "base/settings.h"
#include "detector/source/repo.h"

struct repo_options {
	const char *location, *cache;
};

/* Fills a struct repo_options. */
extern const struct setting repo_settings[];

int repo_options_open(const struct repo_options *options, struct repo **out, struct error *error);
/* The user's folder for mirrors and builds, for the caller to free; NULL if there is no home. */
char *repo_default_cache(void);
