#include "agent/options.h"

#include <fcntl.h>
#include <unistd.h>

#include "agent/delivery/collectors.h"
#include "agent/limits.h"
#include "base/settings_report.h"
#include "schema/limits.h"

const struct settings_home options_home = { "agent", "spool" };

static int parse_label(const char *text, void *field, struct error *error)
{
	AUTO_FREE char *label = claim_label(text, SIZE_MAX);

	if (!label || strcmp(label, text) != 0)
		return error_set(
			error, -EINVAL,
			"expected 1 to %u bytes of printable UTF-8, with no space at the ends",
			LIMIT_LABEL_BYTES);
	return parse_text(text, field, error);
}

#define FIELD(name) offsetof(struct options, name)
static const struct setting live_settings[] = {
	{ "collector", parse_collectors, FIELD(sender.url), NULL,
	  "where windows go; or several, with commas between", "URL" },
	{ "hz", parse_number, FIELD(profiler.sampler.hz), "19",
	  "samples a second on each busy CPU" },
	{ "window", parse_seconds, FIELD(profiler.window_s), "60",
	  "a window's length; match the collector's step" },
	{ "service", parse_label, FIELD(profiler.identity.service), NULL,
	  "the service of all that is sampled", "NAME" },
	{ "release", parse_label, FIELD(profiler.identity.release), NULL, "its release", "NAME" },
	{ "host", parse_label, FIELD(profiler.host), NULL, "instead of the host name", "NAME" },
	{ "rule", parse_list, FIELD(profiler.identity.rules), NULL,
	  "'exe=GLOB cgroup=GLOB service=NAME release=NAME'; repeatable", "RULE" },
	{ "exclude", parse_list, FIELD(profiler.identity.excluded), NULL,
	  "do not sample these services; repeatable", "GLOB" },
	{ "flush-timeout", parse_duration, FIELD(sender.flush_timeout_s), "20s",
	  "how long to go on sending after SIGTERM" },
	{ "upload-binaries", parse_flag, FIELD(upload_binaries), "yes",
	  "send binaries that the collector lacks" },
	{ "cpu-budget", parse_fraction, FIELD(profiler.cpu_budget), "1%",
	  "of all CPUs; above it the rate is lowered" },
	{},
};

#define WHOLE_HOST "to sample the whole host, leave out both pid and cgroup"

/* What is sampled never changes under a running agent, so no reload can widen it. */
static const struct setting fixed_settings[] = {
	{ "pid", parse_list, FIELD(profiler.sampler.scope.pids), NULL,
	  "sample this process and its descendants; repeatable", "N", .if_empty = WHOLE_HOST },
	{ "cgroup", parse_text, FIELD(profiler.sampler.scope.cgroup), NULL,
	  "sample this cgroup and those below it", "PATH", .if_empty = WHOLE_HOST },
	{ "output", parse_text, FIELD(output), NULL, "write windows to this folder instead",
	  "DIR" },
	{ "spool", parse_text, FIELD(sender.spool), NULL, "keep unsent windows here, not in memory",
	  "DIR" },
	{ "spool-max", parse_bytes, FIELD(sender.spool_bytes), "64M", "room for unsent windows" },
	{ "metrics", parse_text, FIELD(metrics), NULL, "serve /metrics here", "HOST:PORT" },
	{ "stack-size", parse_bytes, FIELD(profiler.sampler.stack_bytes), "128K",
	  "the most that is copied of a stack" },
	{ "ring-size", parse_bytes, FIELD(profiler.sampler.ring_bytes), NULL,
	  "the kernel's buffer of samples; by default it suits the rate" },
	{ "allow-unsafe-kernel", parse_flag, FIELD(profiler.sampler.allow_unsafe_kernel), NULL,
	  "run on a kernel version that sampling can freeze" },
	{ "check-unwinder", parse_flag, FIELD(profiler.check_unwinder), NULL,
	  "repeat every step with libunwind and count differences" },
	{ "remove-perf-maps", parse_flag, FIELD(profiler.removes_perf_maps), NULL,
	  "delete a process's perf map once the process has ended" },
	{ "ready-fd", parse_count, FIELD(ready_fd), NULL,
	  "write a newline to this descriptor once sampling" },
	{},
};

static int check_ranges(const struct profiler_options *options, struct error *error)
{
	if (options->sampler.hz < 1 || options->sampler.hz > AGENT_MAX_HZ)
		return error_set(error, -EINVAL, "--hz must be from 1 to %d", AGENT_MAX_HZ);
	if (options->window_s < 1 || options->window_s > LIMIT_WINDOW_SECONDS)
		return error_set(error, -EINVAL, "--window must be from 1 to %d seconds",
				 LIMIT_WINDOW_SECONDS);
	if (options->cpu_budget <= 0)
		return error_set(error, -EINVAL, "--cpu-budget must be above 0");
	if (options->sampler.stack_bytes < STACK_PAGE_BYTES ||
	    options->sampler.stack_bytes > AGENT_MAX_STACK_BYTES)
		return error_set(error, -EINVAL, "--stack-size must be from %dK to %uK",
				 STACK_PAGE_BYTES >> 10, AGENT_MAX_STACK_BYTES >> 10);
	if (options->sampler.ring_bytes > AGENT_MAX_RING_BYTES)
		return error_set(error, -EINVAL, "--ring-size must be at most %uM",
				 AGENT_MAX_RING_BYTES >> 20);
	return 0;
}

static int check_destination(const struct options *options, struct error *error)
{
	AUTO(http_client) struct http_client *client = NULL;

	if (!options_have_destination(options))
		return error_set(
			error, -EINVAL,
			"give either --collector URL or --output DIR, or put `collector = URL` "
			"in /etc/stackshift/agent.conf");
	if (options->sender.url && options->output)
		return error_set(error, -EINVAL,
				 "give either --collector URL or --output DIR, not both");
	if (options->output && options->sender.spool)
		return error_set(error, -EINVAL, "--spool goes with --collector, not --output");
	if (options->sender.flush_timeout_s > LIMIT_WINDOW_SECONDS)
		return error_set(error, -EINVAL, "--flush-timeout must be at most %d seconds",
				 LIMIT_WINDOW_SECONDS);
	return options->output ? 0 : http_client_new(&options->sender.credentials, &client, error);
}

int options_check(const struct options *options, struct error *error)
{
	AUTO(namer) struct namer *namer = NULL;
	int err = check_ranges(&options->profiler, error);

	if (!err)
		err = namer_new(&options->profiler.identity, &namer, error);
	if (!err)
		err = check_destination(options, error);
	return settings_locate_error(&options->line, err, error);
}

int options_check_start(const struct options *options, struct error *error)
{
	AUTO_CLEAR(scope) struct scope scope = {};
	int err = scope_open(&scope, &options->profiler.sampler.scope, error);

	if (!err && options->metrics)
		err = metrics_check_address(options->metrics, error);
	if (!err && options->ready_fd &&
	    (options->ready_fd > INT_MAX || fcntl((int)options->ready_fd, F_GETFD) < 0))
		err = error_set(error, -EBADF, "--ready-fd: that descriptor is not open");
	return settings_locate_error(&options->line, err, error);
}

int options_parse(struct options *options, const struct usage *usage, struct setting_group more,
		  int argc, char **argv, struct error *error)
{
	const struct setting_group groups[] = { { live_settings, options, .is_live = true },
						{ http_credential_settings,
						  &options->sender.credentials, .is_live = true },
						{ fixed_settings, options },
						more,
						{} };
	struct command_line *line = &options->line;
	int err = settings_parse(usage, groups, argc, argv, line, error);

	if (err)
		return err;
	if (line->arguments.count)
		return error_set(error, -EINVAL, "unexpected argument '%.100s'; see --help",
				 line->arguments.items[0]);
	gethostname(options->host_name, sizeof(options->host_name) - 1);
	options->profiler.host = options->profiler.host ?: options->host_name;
	if (options->output && options->sender.spool &&
	    !strcmp(settings_find_given(line, "spool")->origin ?: "", SETTINGS_STATE_VARIABLE))
		options->sender.spool = NULL;
	return 0;
}

struct options *options_new(void)
{
	return xcalloc(1, sizeof(struct options));
}

void options_free(struct options *options)
{
	if (options)
		command_line_clear(&options->line);
	free(options);
}
