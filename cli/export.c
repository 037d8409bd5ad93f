#include <string.h>

#include "base/log.h"
#include "base/rows/writer.h"
#include "cli/ask.h"
#include "detector/detector.h"

static const struct usage tuples_usage = {
	"stackshift export --data DIR [-o FILE] [OPTION...]",
	"Writes the data set: a row for each changed function of each release, with its diff, its\n"
	"change of CPU and a label. FILE appears whole or not at all, and FILE.manifest.json has its\n"
	"settings, counts and SHA-256. --since and --until go by the release's first deploy.\n"
	"`stackshift export series` writes the functions' CPU over time instead.\n",
	"  stackshift export --data data -o tuples.parquet\n"
	"  stackshift export --data data --include-filtered --service shop --path src/cart -o -\n"
	"  stackshift export --collector http://127.0.0.1:7480 --changed-since 2d \\\n"
	"      --split-at 2026-03-01 -o increment.jsonl\n",
	(const struct usage_command[]){ { "series", "write the functions' CPU over time" }, {} },
};

static const struct usage series_usage = {
	"stackshift export series --data DIR [-o FILE] [OPTION...]",
	"Writes a row for each function of each service in each step in which it was sampled, with\n"
	"its GCPU, share and cores. FILE appears whole or not at all, and FILE.manifest.json has its\n"
	"settings and SHA-256.\n",
	"  stackshift export series --data data --step 15m -o series.parquet\n"
	"  stackshift export series --data data --service shop --since 2h --format csv\n",
};

static void suggest_format(const char *path, struct parameters *parameters)
{
	enum row_format format;

	if (parameters_get(parameters, "format"))
		return;
	if (row_format_of_path(path, &format))
		parameters_add(parameters, "format", row_format_name(format));
	else
		log_warn("%s does not end in .parquet, .jsonl or .csv, so it gets JSON Lines; "
			 "--format chooses another",
			 path);
}

/* A backup or another user's folder is still worth exporting. */
static int catch_up(struct store *store, struct error *error)
{
	int err = detector_catch_up(store, error);

	if (err != -EACCES && err != -EPERM && err != -EROFS && err != -ENOSPC)
		return err;
	log_warn("%s; exporting the tuples as they were last stored", error->text);
	*error = (struct error){};
	return 0;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	static const struct asking series = { &export_series_question, &series_usage,
					      .from_output = suggest_format };
	static const struct asking tuples = { &export_question, &tuples_usage,
					      .from_output = suggest_format, .prepare = catch_up };

	if (argc > 1 && !strcmp(argv[1], "series"))
		return ask(&series, argc - 1, argv + 1, line, error);
	return ask(&tuples, argc, argv, line, error);
}

COMMAND("export", GROUP_DATASET, "write the labelled data set, or the series, to a file", run);
