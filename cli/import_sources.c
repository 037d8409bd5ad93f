#include "cli/import_sources.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/csv.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "schema/limits.h"

/* Spreadsheets count days from 1900; these are the years 1982 to 2119. */
#define MIN_SERIAL_DAY 30000
#define MAX_SERIAL_DAY 80000

enum column {
	COLUMN_PATH,
	COLUMN_TIME,
	COLUMN_DURATION,
	COLUMN_HZ,
	COLUMN_SERVICE,
	COLUMN_RELEASE,
	COLUMN_HOST,
};

static const struct csv_column columns[] = {
	[COLUMN_PATH] = { "path|file|file path|file name|profile", .required = true },
	[COLUMN_TIME] = { "time|timestamp|start|start time|date time|date" },
	[COLUMN_DURATION] = { "duration|duration s|duration seconds|seconds" },
	[COLUMN_HZ] = { "hz|frequency|sample rate" },
	[COLUMN_SERVICE] = { "service|service name" },
	[COLUMN_RELEASE] = { "release|version" },
	[COLUMN_HOST] = { "host|host name" },
	{},
};

struct manifest {
	struct csv *table;
	char *folder; /* with its final slash, or "" */
	int64_t now;
	struct strtab *texts;
};

static void manifest_clear(struct manifest *manifest)
{
	csv_free(manifest->table);
	free(manifest->folder);
}

static int bad_cell(const struct manifest *manifest, size_t row, enum column column, int err,
		    struct error *error)
{
	if (err)
		csv_locate(manifest->table, row, column, error);
	return err;
}

static int read_path(struct manifest *manifest, size_t row, const char **out, struct error *error)
{
	const char *cell = csv_text(manifest->table, row, COLUMN_PATH);

	if (!*cell)
		return bad_cell(manifest, row, COLUMN_PATH,
				error_set(error, -EINVAL, "the cell is empty"), error);

	/* Paths that were typed on Windows have backslashes only. */
	AUTO_FREE char *path = xasprintf("%s%s", *cell == '/' ? "" : manifest->folder, cell);
	for (char *c = path + strlen(path) - strlen(cell); *c && !strchr(cell, '/'); c++)
		if (*c == '\\')
			*c = '/';
	*out = strtab_keep(manifest->texts, path);
	return 0;
}

static int read_start(struct manifest *manifest, size_t row, int64_t *out, struct error *error)
{
	const char *cell = csv_text(manifest->table, row, COLUMN_TIME);
	char *end;
	long day = strtol(cell, &end, 10);

	if (!*cell)
		return 0;
	if (day >= MIN_SERIAL_DAY && day < MAX_SERIAL_DAY && (*end == '.' || *end == ','))
		return bad_cell(manifest, row, COLUMN_TIME,
				error_set(error, -EINVAL,
					  "'%.60s' is a spreadsheet's day number; format the "
					  "column as a date and time",
					  cell),
				error);

	int err = csv_time(manifest->table, row, COLUMN_TIME, manifest->now, out, error);
	return err ? err :
		     bad_cell(manifest, row, COLUMN_TIME, import_check_start(*out, error), error);
}

/* 900, 15m or 0:15:00. */
static int read_duration(struct manifest *manifest, size_t row, int64_t *out, struct error *error)
{
	const char *cell = csv_text(manifest->table, row, COLUMN_DURATION);
	struct tm clock = {};
	const char *after_clock = strptime(cell, "%T", &clock);
	double seconds;
	int err = csv_number(manifest->table, row, COLUMN_DURATION, &seconds, error);

	if (after_clock && !*after_clock)
		seconds = (double)(clock.tm_hour * HOUR_S + clock.tm_min * MINUTE_S + clock.tm_sec);
	else if (err && (!strpbrk(cell, "smhd") || duration_parse(cell, &seconds)))
		return err;
	if (isnan(seconds))
		return 0;
	return bad_cell(manifest, row, COLUMN_DURATION, import_set_duration(seconds, out, error),
			error);
}

static int read_hz(struct manifest *manifest, size_t row, double *out, struct error *error)
{
	double hz;
	int err = csv_number(manifest->table, row, COLUMN_HZ, &hz, error);

	if (err || isnan(hz))
		return err;
	*out = hz;
	return bad_cell(manifest, row, COLUMN_HZ, import_check_hz(hz, error), error);
}

static int read_label(struct manifest *manifest, size_t row, enum column column, const char *kind,
		      const char **out, struct error *error)
{
	const char *cell = csv_text(manifest->table, row, column);

	if (!*cell)
		return 0;
	*out = strtab_keep(manifest->texts, cell);
	return bad_cell(manifest, row, column, ingest_check_label(kind, cell, error), error);
}

static int read_row(struct manifest *manifest, size_t row, struct import_source *source,
		    struct error *error)
{
	struct ingest_labels *labels = &source->options.labels;
	int err = read_path(manifest, row, &source->path, error);

	source->line = csv_line(manifest->table, row);
	if (!err)
		err = read_start(manifest, row, &labels->start, error);
	if (!err)
		err = read_duration(manifest, row, &labels->duration_s, error);
	if (!err)
		err = read_hz(manifest, row, &source->options.hz, error);
	if (!err)
		err = read_label(manifest, row, COLUMN_SERVICE, "service", &labels->service, error);
	if (!err)
		err = read_label(manifest, row, COLUMN_RELEASE, "release", &labels->release, error);
	if (!err)
		err = read_label(manifest, row, COLUMN_HOST, "host", &labels->host, error);
	return err;
}

int import_sources_read_manifest(struct import_sources *sources, const char *path,
				 const struct import_options *defaults, struct error *error)
{
	static const struct csv_options options = { columns };
	/* A pipe, as from <(...), lies in no folder of profiles. */
	const char *slash = text_starts_with(path, "/dev/fd/") || !strcmp(path, "/dev/stdin") ?
				    NULL :
				    strrchr(path, '/');
	AUTO_CLEAR(manifest)
	struct manifest manifest = { .folder = xstrndup(path, slash ? slash + 1 - path : 0),
				     .now = clock_unix_s(),
				     .texts = &sources->texts };
	int err = csv_read(path, LIMIT_TABLE_BYTES, &options, &manifest.table, error);

	if (err)
		return err;
	if (!csv_row_count(manifest.table))
		return error_set(error, -EINVAL, "%s has a header but no rows", path);
	for (size_t row = 0; row < csv_row_count(manifest.table); row++) {
		struct import_source source = { .options = *defaults };

		err = read_row(&manifest, row, &source, error);
		if (err)
			return error_wrap(error, err, "%s", path);
		*LIST_ADD(sources) = source;
	}
	return 0;
}

void import_sources_clear(struct import_sources *sources)
{
	free(sources->items);
	strtab_clear(&sources->texts);
	*sources = (struct import_sources){};
}
