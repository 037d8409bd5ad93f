#include "agent/doctor/doctor.h"

#include "agent/doctor/delivery.h"
#include "agent/doctor/host.h"
#include "agent/doctor/trial.h"
#include "agent/options.h"

#define EXIT_CHECK_FAILED 1

static const struct usage usage = {
	"stackshift-agent doctor [--json] [OPTION...]",
	"Checks the settings, the kernel, this process's capabilities, the collector, the clock and\n"
	"the token, and samples a child process of its own for a second. Each failure comes with its\n"
	"fix. It reads the settings as the agent does, can run beside it, and stores nothing.\n"
	"Exit status: 0 if no check failed, 1 if one did, 2 for a wrong command line.\n",
	"  sudo stackshift-agent doctor\n"
	"  sudo stackshift-agent doctor --json --collector https://profiles.example.com:7480\n",
	.home = &options_home,
};

static const struct setting flags[] = {
	{ "json", parse_flag, 0, NULL, "print JSON" },
	{},
};

/* False if the settings are not fit to be used. */
static bool check_settings(const struct options *options, int err, struct error *error,
			   struct checkup *checkup)
{
	const struct string_list *files = &options->line.files;

	if (err || options_check(options, error) || options_check_start(options, error)) {
		checkup_add(checkup, "settings", VERDICT_FAILED,
			    "correct that, until `stackshift-agent --check-config` accepts it",
			    "%s", error->text);
		return false;
	}
	if (files->count > 1)
		checkup_pass(checkup, "settings", "read %s and %zu more", files->items[0],
			     files->count - 1);
	else
		checkup_pass(checkup, "settings", "read %s",
			     files->count ? files->items[0] : "no file");
	return true;
}

static void examine(const struct options *options, bool has_settings, struct checkup *checkup)
{
	bool allow_unsafe_kernel = options->profiler.sampler.allow_unsafe_kernel;
	struct host_facts facts = host_facts_read();

	if (host_check(&facts, allow_unsafe_kernel, checkup))
		trial_check(allow_unsafe_kernel, checkup);
	else
		checkup_skip(checkup, "trial", "it takes what is missing above");
	if (has_settings && options->sender.url)
		delivery_check(&options->sender, checkup);
	else
		delivery_skip(has_settings ? "windows go to a folder" : "it takes valid settings",
			      checkup);
}

int doctor_run(int argc, char **argv)
{
	AUTO(options) struct options *options = options_new();
	AUTO_CLEAR(checkup) struct checkup checkup = {};
	struct error error;
	bool as_json = false;
	int err = options_parse(options, &usage,
				(struct setting_group){ flags, &as_json, .is_flag_only = true },
				argc, argv, &error);

	if (err == SETTINGS_HELP_SHOWN)
		return EXIT_SUCCESS;
	if (err && err != -EBADMSG)
		return log_fail(AGENT_EXIT_ERROR, "%s", error.text);
	/* The sampler's warnings would repeat the checks. */
	log_set_level(options->line.log_level == LEVEL_DEBUG ? LEVEL_DEBUG : LEVEL_ERROR);
	examine(options, check_settings(options, err, &error, &checkup), &checkup);
	(as_json ? checkup_print_json : checkup_print)(&checkup);
	return checkup_count(&checkup, VERDICT_FAILED) ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
}
