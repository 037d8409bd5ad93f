#include "agent/doctor/doctor.h"
#include "agent/service.h"
#include "base/daemon.h"
#include "base/settings_report.h"

#define EXIT_NOT_CONFIGURED 1

static const struct usage_command commands[] = {
	{ "doctor", "check that this host can be sampled and its windows delivered" },
	{ "is-configured", "tell whether the settings name a collector" },
	{},
};

static const struct usage usage = {
	"stackshift-agent --collector URL [--pid N | --cgroup PATH] [OPTION...]",
	"Samples CPU stacks and sends them to a collector, one window at a time. With neither --pid\n"
	"nor --cgroup it samples the whole host. SIGTERM sends the last window and ends it.\n",
	"  stackshift-agent --collector https://profiles.example.com --spool /var/lib/stackshift-agent\n"
	"  stackshift-agent --collector http://127.0.0.1:7480 --pid 4242 --service shop --release 1.8\n"
	"  stackshift-agent --collector http://127.0.0.1:7480 --rule 'exe=/opt/shop/* service=shop'\n"
	"  stackshift-agent --check-config\n",
	commands,
	&options_home,
};

static const struct usage condition_usage = {
	"stackshift-agent is-configured [OPTION...]",
	"Exits with 1 if the settings name neither a collector nor an output folder, and else with 0.\n"
	"It is the unit's ExecCondition, so that a freshly installed agent waits to be configured.\n"
	"Faulty settings count as configured: the start that follows fails and tells why.\n",
	"  stackshift-agent is-configured && systemctl restart stackshift-agent\n",
	.home = &options_home,
};

static int tell_if_configured(int argc, char **argv)
{
	AUTO(options) struct options *options = options_new();
	struct error error;
	int err = options_parse(options, &condition_usage, (struct setting_group){}, argc, argv,
				&error);

	if (err || options_have_destination(options))
		return EXIT_SUCCESS;
	log_info(
		"not configured yet: put `collector = URL` in /etc/stackshift/agent.conf, and start "
		"the service");
	return EXIT_NOT_CONFIGURED;
}

static int run_agent(int argc, char **argv)
{
	AUTO(options) struct options *options = options_new();
	struct error error;
	int err = options_parse(options, &usage, (struct setting_group){}, argc, argv, &error);

	if (err == SETTINGS_HELP_SHOWN)
		return EXIT_SUCCESS;
	if (err || options_check(options, &error))
		return log_fail(daemon_is_managed() ? DAEMON_EXIT_BAD_SETTINGS : AGENT_EXIT_ERROR,
				"%s", error.text);
	/* A cgroup that is missing now may be there when the service is started again. */
	if (options_check_start(options, &error))
		return log_fail(AGENT_EXIT_ERROR, "%s", error.text);
	if (!options->line.only_checks)
		return service_run(options, &usage, argc, argv);
	settings_print(&options->line);
	return EXIT_SUCCESS;
}

static int dispatch(int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "";

	if (!strcmp(command, "doctor"))
		return doctor_run(argc - 1, argv + 1);
	if (!strcmp(command, "is-configured"))
		return tell_if_configured(argc - 1, argv + 1);
	return run_agent(argc, argv);
}

int main(int argc, char **argv)
{
	int code = dispatch(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		return log_fail(AGENT_EXIT_ERROR, "cannot write the output: %s", strerror(errno));
	return code;
}
