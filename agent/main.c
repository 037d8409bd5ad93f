#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "agent/delivery/folder.h"
#include "agent/options.h"
#include "base/file.h"
#include "base/log.h"
#include "schema/version.h"

#define EXIT_ERROR 2

DEFINE_AUTO(metrics_server, struct metrics_server, metrics_server_free)

/* Returns a descriptor that turns readable when the agent should stop. Threads inherit the mask. */
static int prepare_process(void)
{
	struct rlimit files;
	sigset_t stops;

	/* A core file would hold the stacks of other processes. */
	prctl(PR_SET_DUMPABLE, 0);
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	sigprocmask(SIG_BLOCK, &stops, NULL);
	return signalfd(-1, &stops, SFD_CLOEXEC);
}

static void announce(const struct options *options)
{
	const struct sampler_options *sampler = &options->profiler.sampler;
	const char *scope = sampler->scope.pids.count ?
				    "the given processes and their descendants" :
				    "the whole host";
	AUTO_CLOSE int ready_fd = (int)options->ready_fd ?: -1;

	log_info("sampling %s at %g Hz, in windows of %" PRId64 " s",
		 sampler->scope.cgroup ?: scope, sampler->hz, options->profiler.window_s);
	if (ready_fd >= 0)
		fd_write_all(ready_fd, "\n", 1);
}

/* The timers are gone when this returns, however long the last delivery takes. */
static int sample(const struct options *options, struct writer *writer, struct metrics *metrics,
		  int stop_fd, struct error *error)
{
	AUTO(profiler) struct profiler *profiler = NULL;
	int err = profiler_new(&options->profiler, writer, metrics, &profiler, error);

	if (err)
		return err;
	announce(options);
	profiler_run(profiler, stop_fd);
	return 0;
}

static int run(const struct options *options)
{
	AUTO_CLOSE int stop_fd = prepare_process();
	struct metrics metrics = {};
	AUTO(metrics_server) struct metrics_server *server = NULL;
	struct destination *destination;
	struct error error;

	int err = options->metrics ?
			  metrics_server_new(options->metrics, &metrics, &server, &error) :
			  0;
	if (!err)
		err = options->output ?
			      folder_open(options->output, &metrics, &destination, &error) :
			      sender_open(&options->sender, options->profiler.window_s, &metrics,
					  &destination, &error);
	if (err)
		return log_fail(EXIT_ERROR, "%s", error.text);

	struct writer *writer = writer_new(destination, options->upload_binaries, &metrics);
	err = sample(options, writer, &metrics, stop_fd, &error);
	if (err)
		log_write(LEVEL_ERROR, "%s", error.text);
	return writer_close(writer) && !err ? EXIT_SUCCESS : EXIT_ERROR;
}

int main(int argc, char **argv)
{
	AUTO_CLEAR(command_line) struct command_line line = {};
	struct options options = {};
	struct error error;

	int err = options_parse(&options, argc, argv, &line, &error);
	if (err == SETTINGS_HELP_SHOWN)
		return EXIT_SUCCESS;
	if (err)
		return log_fail(EXIT_ERROR, "%s", error.text);
	if (options.version)
		return puts("stackshift-agent " STACKSHIFT_VERSION) < 0 ? EXIT_ERROR : EXIT_SUCCESS;
	return run(&options);
}
