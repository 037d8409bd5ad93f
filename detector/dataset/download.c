#include "detector/dataset/download.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "schema/columns.h"
#include "store/catalog.h"

#define FIELD(name) offsetof(struct download_options, name)
const struct setting download_option_settings[] = {
	{ "format", parse_row_format, FIELD(format), NULL,
	  "parquet, jsonl or csv (default: the file's extension, or else jsonl)", "NAME" },
	{ "service", parse_text, FIELD(service), NULL, "only this service", "NAME" },
	{ "path", parse_list, FIELD(paths), NULL,
	  "only this source file, folder or wildcard; may be repeated", "PATTERN" },
	{ "since", parse_timestamp, FIELD(since), NULL, "only rows of this time or later" },
	{ "until", parse_timestamp, FIELD(until), NULL, "only rows before this time" },
	{},
};

bool download_covers_time(const struct download_options *options, int64_t time)
{
	return time >= options->since && (!options->until || time < options->until);
}

static bool matches(const char *pattern, const char *path)
{
	pattern += text_starts_with(pattern, "./") ? 2 : 0;

	AUTO_FREE char *bare = xstrndup(pattern, strlen(pattern) - text_ends_with(pattern, "/"));
	size_t length = strlen(bare);

	/* A name such as pages/[id].js is no wildcard. */
	if (text_starts_with(path, bare) && (!path[length] || path[length] == '/'))
		return true;
	return !length || !strcmp(bare, ".") || !fnmatch(bare, path, FNM_LEADING_DIR);
}

bool path_matches_any(const struct string_list *patterns, const char *path)
{
	LIST_EACH(pattern, patterns)
		if (matches(*pattern, path))
			return true;
	return false;
}

bool download_covers_path(const struct download_options *options, const char *path)
{
	return !options->paths.count || path_matches_any(&options->paths, path);
}

int download_check(const struct download_options *options, struct store *store, struct error *error)
{
	AUTO_CLEAR(service_list) struct service_list services = {};

	if (options->until && options->until <= options->since)
		return error_set(error, -EINVAL, "--until must be later than --since");
	if (!options->service)
		return 0;

	int err = store_list_services(store, &services, error);
	if (err)
		return err;
	LIST_EACH(service, &services)
		if (!strcmp(service->name, options->service))
			return 0;
	return error_set(error, -ENOENT, "no service is named '%.255s'", options->service);
}

json_t *download_time(int64_t time)
{
	return time && time != INT64_MAX ? json_time(time) : json_null();
}

json_t *download_manifest(const char *table, const struct download_options *options,
			  const struct row_totals *totals)
{
	json_t *paths = json_array();

	LIST_EACH(pattern, &options->paths)
		json_array_append_new(paths, json_text(*pattern));
	return json_pack("{ss si ss ss sI sI ss s{so so so so}}", "table", table, "schema_version",
			 COLUMNS_VERSION, "stackshift_version", STACKSHIFT_VERSION, "format",
			 row_format_name(options->format), "rows", (json_int_t)totals->rows,
			 "bytes", (json_int_t)totals->bytes, "sha256", totals->sha256, "settings",
			 "service", json_text(options->service), "path", paths, "since",
			 download_time(options->since), "until", download_time(options->until));
}
