#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "cli/command.h"
#include "cli/data_options.h"
#include "cli/import_sink.h"
#include "cli/import_sources.h"
#include "profile/formats.h"
#include "schema/limits.h"

#define PROGRESS_INTERVAL_NS (2 * NS_PER_S)
/* A wrong folder fails every row; the terminal need not show them all. */
#define MAX_LOGGED_FILES 20

struct options {
	const char *manifest;
	bool json;
};

#define FIELD(name) offsetof(struct options, name)
static const struct setting settings[] = {
	{ "manifest", parse_text, FIELD(manifest), NULL, "a CSV table that lists the profiles",
	  "FILE" },
	{ "json", parse_flag, FIELD(json), NULL, "print the outcome as JSON" },
	{},
};

static const struct usage usage = {
	"stackshift import --data DIR (--service S --release R --host H FILE... | --manifest FILE)",
	"Stores CPU profiles made by any profiler: pprof, folded stacks or `perf script` text,\n"
	"plain, gzip or zstd. A file is what one host sampled in one stretch of time; - is\n"
	"standard input. Importing the same profile again changes nothing.\n"
	"\n"
	"A manifest has the header path,time,duration,hz,service,release,host and a profile a row.\n"
	"Its paths are relative to its own folder. Flags stand in for missing columns and cells.\n",
	"  stackshift import --data data --service shop --release 1.4 --host web-1 cpu.pprof\n"
	"  perf script | stackshift import --data data --service shop --release 1.4 --host web-1 -\n"
	"  stackshift import --data data --manifest profiles/manifest.csv\n",
};

struct importer {
	const struct options *options;
	struct import_sink sink;
	struct buf bytes;
	size_t empty, rate_assumed, time_assumed, in_future;
	json_t *failures;
};

static void importer_clear(struct importer *importer)
{
	import_sink_clear(&importer->sink);
	buf_clear(&importer->bytes);
	json_decref(importer->failures);
}

/* Whatever goes wrong here is this one file's fault. */
static int read_profile(struct importer *importer, const struct import_source *source,
			struct profile **out, bool *is_rate_assumed, struct error *error)
{
	importer->bytes.size = 0;

	int err = file_read(source->path, LIMIT_PROFILE_FILE_BYTES, &importer->bytes, error);
	if (err)
		return err;
	err = import_read(&importer->bytes, LIMIT_PROFILE_FILE_BYTES, &source->options, out,
			  is_rate_assumed, error);
	return err ? error_wrap(error, err, "%s", source->path) : 0;
}

static void note_failure(struct importer *importer, const struct import_source *source,
			 struct error *error)
{
	json_array_append_new(importer->failures,
			      json_pack("{so so so}", "path", json_text(source->path), "line",
					source->line ? json_integer((json_int_t)source->line) :
						       json_null(),
					"error", json_text(error->text)));
	if (source->line)
		error_prefix(error, "%s: line %zu", importer->options->manifest, source->line);
	log_write(json_array_size(importer->failures) <= MAX_LOGGED_FILES ? LEVEL_ERROR :
									    LEVEL_DEBUG,
		  "%s", error->text);
}

/* A profiler writes its file when it stops, so the file's date is the window's end. */
static int64_t start_from_file_date(const struct profile *profile,
				    const struct import_source *source)
{
	int64_t duration_s = source->options.labels.duration_s;
	struct stat status;
	bool has_date = strcmp(source->path, "-") != 0 && !stat(source->path, &status) &&
			S_ISREG(status.st_mode);

	if (!duration_s)
		duration_s = profile->duration_ns ? profile->duration_ns / NS_PER_S : MINUTE_S;
	return (has_date ? status.st_mtime : clock_unix_s()) - duration_s;
}

static int add_profile(struct importer *importer, const struct profile *profile,
		       const struct import_source *source, struct error *error)
{
	struct ingest_labels labels = source->options.labels;
	bool is_time_assumed = !labels.start && !profile->start_ns;

	if (is_time_assumed)
		labels.start = start_from_file_date(profile, source);

	int err = import_sink_add(&importer->sink, profile, &labels, error);
	if (err)
		return err;
	importer->time_assumed += is_time_assumed;
	importer->in_future += (labels.start ?: profile->start_ns / NS_PER_S) >
			       clock_unix_s() + HOUR_S;
	return 0;
}

/* A bad file is noted and passed over; only the target's errors are returned. */
static int import_source(struct importer *importer, const struct import_source *source,
			 struct error *error)
{
	AUTO(profile) struct profile *profile = NULL;
	bool is_rate_assumed;

	if (read_profile(importer, source, &profile, &is_rate_assumed, error)) {
		note_failure(importer, source, error);
		return 0;
	}
	if (!profile->samples.count) {
		log_write(++importer->empty <= MAX_LOGGED_FILES ? LEVEL_WARNING : LEVEL_DEBUG,
			  "%s has no samples of busy CPU", source->path);
		return 0;
	}

	/* Only now, so that a mistaken command leaves no empty data folder behind. */
	int err = import_sink_open(&importer->sink, error);
	if (err)
		return err;
	err = add_profile(importer, profile, source, error);
	if (err == -EINVAL || err == -EFBIG) {
		error_prefix(error, "%s", source->path);
		note_failure(importer, source, error);
		return 0;
	}
	importer->rate_assumed += is_rate_assumed;
	return err ? err : import_sink_flush(&importer->sink, false, error);
}

static int import_all(struct importer *importer, const struct import_sources *sources,
		      struct error *error)
{
	int64_t reported_ns = clock_monotonic_ns();

	for (size_t i = 0; i < sources->count; i++) {
		int err = import_source(importer, &sources->items[i], error);

		if (err)
			return err;
		if (clock_monotonic_ns() - reported_ns < PROGRESS_INTERVAL_NS)
			continue;
		reported_ns = clock_monotonic_ns();
		log_info("read %zu of %zu files", i + 1, sources->count);
	}
	return import_sink_flush(&importer->sink, true, error);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void log_assumptions(const struct importer *importer)
{
	if (importer->rate_assumed)
		log_warn(
			"%zu file%s stated no sampling rate, so %d Hz was assumed; shares hold at any "
			"rate, but cores need --hz",
			importer->rate_assumed, plural(importer->rate_assumed), FORMAT_ASSUMED_HZ);
	if (importer->time_assumed)
		log_warn(
			"%zu file%s stated no time, so the time of writing was taken; --time sets it",
			importer->time_assumed, plural(importer->time_assumed));
	if (importer->in_future)
		log_warn("%zu profile%s dated in the future; times without a zone are read as UTC",
			 importer->in_future, importer->in_future == 1 ? " is" : "s are");
}

static void print_outcome(const struct importer *importer)
{
	const struct ingest_counts *counts = &importer->sink.counts;

	if (importer->options->json) {
		AUTO(json)
		json_t *outcome = json_pack(
			"{sI sI sI sI sO}", "imported", (json_int_t)counts->stored, "samples",
			(json_int_t)counts->samples, "duplicates", (json_int_t)counts->duplicates,
			"empty", (json_int_t)importer->empty, "failed", importer->failures);

		command_print_json(outcome);
		return;
	}
	printf("Imported %zu profile%s with %" PRIu64 " sample%s", counts->stored,
	       plural(counts->stored), counts->samples, plural(counts->samples));
	if (counts->duplicates)
		printf("; %zu already imported", counts->duplicates);
	if (importer->empty)
		printf("; %zu empty", importer->empty);
	if (json_array_size(importer->failures))
		printf("; %zu failed", json_array_size(importer->failures));
	puts(".");
	fflush(stdout);
}

static int conclude(const struct importer *importer, size_t total, struct error *error)
{
	size_t failed = json_array_size(importer->failures);
	size_t good = importer->sink.counts.stored + importer->sink.counts.duplicates;

	log_assumptions(importer);
	if (good || importer->options->json)
		print_outcome(importer);
	if (!good)
		return error_set(error, -EINVAL, "nothing was imported%s",
				 failed > MAX_LOGGED_FILES ? "; --verbose lists every file" : "");
	if (!failed)
		return EXIT_OK;
	return error_set(
		error, -EINVAL,
		"%zu of %zu files failed%s. The others are stored, and will not count twice "
		"if you run this again",
		failed, total, failed > MAX_LOGGED_FILES ? " (--verbose lists all)" : "");
}

static int list_sources(const struct options *options, const struct string_list *files,
			const struct import_options *defaults, struct import_sources *sources,
			struct error *error)
{
	if (options->manifest && files->count)
		return error_set(error, -EINVAL, "give either --manifest or files such as '%.100s'",
				 files->items[0]);
	if (options->manifest)
		return import_sources_read_manifest(sources, options->manifest, defaults, error);
	if (!files->count)
		return error_set(
			error, -EINVAL,
			"name the files to import, or - for standard input, or a --manifest");
	LIST_EACH(path, files)
		*LIST_ADD(sources) = (struct import_source){ *path, .options = *defaults };
	return 0;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	AUTO_CLEAR(target) struct target target = { .store_options.create = true };
	struct import_options defaults = {};
	struct options options = {};
	const struct setting_group groups[] = { { import_settings, &defaults },
						{ settings, &options },
						TARGET_GROUPS(&target),
						{ layout_settings, &target.store_options },
						{} };
	AUTO_CLEAR(import_sources) struct import_sources sources = {};
	AUTO_CLEAR(importer)
	struct importer importer = { &options, { &target }, .failures = json_array() };

	int err = command_parse(&usage, groups, 0, ANY_NUMBER, argc, argv, line, error);
	if (!err)
		err = target_check(&target, error);
	if (!err)
		err = list_sources(&options, &line->arguments, &defaults, &sources, error);
	if (err)
		return err;
	err = import_all(&importer, &sources, error);
	if (err && importer.sink.counts.stored)
		return error_wrap(error, err,
				  "stopped after %zu profiles, which will not count twice if you "
				  "run this again",
				  importer.sink.counts.stored);
	return err ? err : conclude(&importer, sources.count, error);
}

COMMAND("import", GROUP_DATA_IN, "store profiles: pprof, folded stacks or perf script text", run);
