#include <inttypes.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/data_options.h"
#include "store/migrate/migrate.h"

static const struct setting settings[] = {
	{ "json", parse_flag, 0, NULL, "print the outcome as JSON" },
	{},
};

static const struct usage usage = {
	"stackshift migrate [--data DIR] --store URL [OPTION...]",
	"Copies a data folder into ClickHouse, and reads everything back to compare it. The folder is\n"
	"not changed. A second run copies only what is missing or has changed, so the first can run\n"
	"beside `serve`; it then exits 3, as it does if the folder changed meanwhile.\n"
	"Other commands refuse the store until a run has exited 0.\n"
	"Without --data it creates the tables that a server lacks, as after adding one to a cluster.\n",
	"  stackshift migrate --data /var/lib/stackshift --store http://clickhouse:8123/stackshift\n"
	"  stackshift migrate --store 'http://ch1:8123,ch2:8123/stackshift?cluster=profiles'\n",
};

static void log_service(void *context, const char *service, size_t done, size_t count)
{
	log_info("copied and verified %s (%zu of %zu)", service, done, count);
}

static void print_report(const struct migration_report *report, bool as_json)
{
	AUTO(json)
	json_t *json = json_pack("{sb sI sI sI sI sI}", "complete", report->is_complete, "services",
				 (json_int_t)report->services, "samples",
				 (json_int_t)report->samples, "records",
				 (json_int_t)report->records, "periods_copied",
				 (json_int_t)report->periods_copied, "periods_kept",
				 (json_int_t)report->periods_kept);

	if (as_json)
		command_print_json(json);
	else
		printf("services: %" PRIu64 ", samples: %" PRIu64 ", records: %" PRIu64 "\n"
		       "periods copied and verified: %" PRIu64
		       ", kept from an earlier run: %" PRIu64 "\n",
		       report->services, report->samples, report->records, report->periods_copied,
		       report->periods_kept);
}

static int copy_folder(struct store_options *options, bool as_json, struct error *error)
{
	const char *folder = MOVE(options->location);
	struct migration_report report;

	if (options->layout.step_s || options->layout.grain_s)
		return error_set(error, -EINVAL,
				 "a copy has the --base-step and --grain of its folder");

	int err = store_migrate(folder, options, &(struct migration_progress){ log_service },
				&report, error);
	if (err)
		return err;
	print_report(&report, as_json);
	if (!report.is_complete) {
		log_warn(
			"%s is served, or changed during the copy; stop what writes to it, and run this again",
			folder);
		return EXIT_INCONCLUSIVE;
	}
	log_info("the copy is complete; give `serve` the setting store = %s", options->url);
	return EXIT_OK;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct store_options options = {};
	bool as_json = false;
	const struct setting_group groups[] = { { data_settings, &options },
						{ layout_settings, &options },
						{ settings, &as_json },
						{} };

	int err = command_parse(&usage, groups, 0, 0, argc, argv, line, error);
	if (!err && !options.url)
		err = error_set(error, -EINVAL, "--store URL is required");
	if (err || options.location)
		return err ?: copy_folder(&options, as_json, error);
	err = store_create_tables(&options, error);
	if (err)
		return err;
	log_info("every server of %s has the tables", options.url);
	if (as_json)
		print_report(&(struct migration_report){ .is_complete = true }, true);
	return EXIT_OK;
}

COMMAND("migrate", GROUP_UPKEEP, "copy a data folder into ClickHouse", run);
