#include "agent/service.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/delivery/folder.h"
#include "agent/kernel/privileges.h"
#include "base/daemon.h"
#include "base/file.h"

struct service {
	const struct usage *usage;
	int argc;
	char **argv;
	const struct options *started; /* in force for what needs a restart */
	struct options *reloaded;      /* NULL before the first reload */

	struct daemon daemon;
	int signal_fd;
	struct metrics metrics;
	struct metrics_server *metrics_server;
	struct destination *destination;
	struct writer *writer;
	struct profiler *profiler;
};

static void service_clear(struct service *service)
{
	metrics_server_free(service->metrics_server);
	options_free(service->reloaded);
	fd_close(&service->signal_fd);
	daemon_clear(&service->daemon);
}

/* Returns the descriptor from which signals are read. Threads inherit the mask. */
static int prepare_process(void)
{
	struct rlimit files;
	sigset_t awaited;

	/* A core file would hold the stacks of other processes. */
	prctl(PR_SET_DUMPABLE, 0);
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGHUP);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	return signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void set_status(struct service *service, const struct profiler_options *options)
{
	const struct scope_options *scope = &service->started->profiler.sampler.scope;
	const char *what = scope->pids.count ? "the given processes and their descendants" :
					       "the whole host";

	daemon_set_status(&service->daemon, "sampling %s at %g Hz, in windows of %" PRId64 " s",
			  scope->cgroup ?: what, options->sampler.hz, options->window_s);
}

static void announce(struct service *service)
{
	AUTO_CLOSE int ready_fd = (int)service->started->ready_fd ?: -1;

	set_status(service, &service->started->profiler);
	daemon_ready(&service->daemon);
	if (ready_fd >= 0)
		fd_write_all(ready_fd, "\n", 1);
}

/* Only the first step can fail on options that have been checked: it reads files again. */
static int take_up(struct service *service, const struct options *next, struct error *error)
{
	const char *former_url = (service->reloaded ?: service->started)->sender.url ?: "";
	bool sends = service->started->sender.url && next->sender.url;
	int err = sends ? sender_reconfigure(service->destination, &next->sender,
					     next->profiler.window_s, error) :
			  0;

	if (!err)
		err = profiler_reconfigure(service->profiler, &next->profiler, error);
	if (err)
		return err;
	writer_reconfigure(service->writer, next->upload_binaries,
			   sends && strcmp(former_url, next->sender.url) != 0);
	set_status(service, &next->profiler);
	return 0;
}

static int reload(void *context, const struct command_line **line, struct error *error)
{
	struct service *service = context;
	AUTO(options) struct options *next = options_new();
	int err = options_parse(next, service->usage, (struct setting_group){}, service->argc,
				service->argv, error);

	if (!err)
		err = options_check(next, error);
	if (!err)
		err = take_up(service, next, error);
	if (err)
		return err;
	*line = &next->line;
	options_free(service->reloaded);
	service->reloaded = MOVE(next);
	return 0;
}

/* False if it is time to stop. */
static bool answer_signal(struct service *service)
{
	struct signalfd_siginfo received;

	if (read(service->signal_fd, &received, sizeof(received)) != sizeof(received))
		return true;
	if (received.ssi_signo == SIGHUP)
		daemon_reload(&service->daemon, reload, service);
	return received.ssi_signo == SIGHUP;
}

/*
 * The loop that samples is the one that feeds the watchdog. Delivery has threads of its own, so a
 * collector that is away holds up neither. The timers are gone when this returns.
 */
static int sample(struct service *service, struct error *error)
{
	int err = profiler_new(&service->started->profiler, service->writer, &service->metrics,
			       &service->profiler, error);

	if (err)
		return err;
	announce(service);
	do {
		if (!profiler_run(service->profiler, service->signal_fd,
				  daemon_tick(&service->daemon, true))) {
			log_info("the sampled processes have ended");
			break;
		}
	} while (answer_signal(service));
	profiler_finish(service->profiler);
	profiler_free(MOVE(service->profiler));
	daemon_stopping(&service->daemon);
	return 0;
}

static int open_outlets(struct service *service, struct error *error)
{
	const struct options *options = service->started;
	struct metrics *metrics = &service->metrics;
	int err = options->metrics ? metrics_server_new(options->metrics, metrics,
							&service->metrics_server, error) :
				     0;

	if (err)
		return err;
	if (options->output)
		return folder_open(options->output, metrics, &service->destination, error);
	return sender_open(&options->sender, options->profiler.window_s, metrics,
			   &service->destination, error);
}

int service_run(const struct options *options, const struct usage *usage, int argc, char **argv)
{
	AUTO_CLEAR(service) struct service service = { usage, argc, argv, options };
	struct error error;

	service.signal_fd = prepare_process();
	daemon_open(&service.daemon, &options->line);
	if (privileges_shed_admin(&error) || open_outlets(&service, &error))
		return log_fail(AGENT_EXIT_ERROR, "%s", error.text);
	service.writer = writer_new(service.destination, options->upload_binaries,
				    &service.metrics);

	int err = sample(&service, &error);
	if (err)
		log_write(LEVEL_ERROR, "%s", error.text);
	return writer_close(service.writer) && !err ? EXIT_SUCCESS : AGENT_EXIT_ERROR;
}
