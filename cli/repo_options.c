#include "cli/repo_options.h"

#define FIELD(name) offsetof(struct repo_options, name)
const struct setting repo_settings[] = {
	{ "repo", parse_text, FIELD(location), ".", "a work tree, a bare repository or a URL",
	  "PATH" },
	{ "cache", parse_text, FIELD(cache), NULL,
	  "where a URL is mirrored; ~/.cache/stackshift if not given", "DIR" },
	{},
};

char *repo_default_cache(void)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (cache && *cache)
		return xasprintf("%s/stackshift", cache);
	return home && *home ? xasprintf("%s/.cache/stackshift", home) : NULL;
}

int repo_options_open(const struct repo_options *options, struct repo **out, struct error *error)
{
	AUTO_FREE char *cache = repo_default_cache();

	return repo_open(options->location, options->cache ?: cache, out, error);
}
