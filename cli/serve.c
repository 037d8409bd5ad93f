#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "api/lane.h"
#include "api/server.h"
#include "base/clock.h"
#include "base/daemon.h"
#include "base/log.h"
#include "base/periodic.h"
#include "base/settings_report.h"
#include "base/thread.h"
#include "cli/command.h"
#include "cli/serve_settings.h"
#include "collector/compact.h"

/* Docker kills a container 10 seconds after asking it to stop. */
#define STOP_SECONDS 8
/* A chore that has stalled for two turns and this long leaves its share to the other collectors. */
#define STALL_S 60

/* Work on a timer, with a handle of its own. */
struct chore {
	enum task task;
	int (*run)(struct chore *chore, const _Atomic bool *stop, struct error *error);
	_Atomic double interval_s; /* 0 for never */
	struct collector *collector;
	struct task_metrics *metrics;
	struct store *store;
	struct periodic *periodic;
};

struct collector {
	int argc;
	char **argv;
	struct serve_settings *started;	 /* in force for what needs a restart */
	struct serve_settings *reloaded; /* NULL before the first reload */
	struct settings_in_force in_force;
	/* Copies, under in_force.lock. */
	struct detector_options detector_options;
	struct retention_options retention;

	struct daemon daemon;
	struct store *claim; /* keeps a second collector out */
	struct metrics metrics;
	struct shared shared;
	struct server *server;
	struct chore chores[TASK_COUNT];
};

static int compact(struct chore *chore, const _Atomic bool *stop, struct error *error)
{
	return compact_store(chore->store, clock_unix_s(), stop, error);
}

static int expire(struct chore *chore, const _Atomic bool *stop, struct error *error)
{
	pthread_mutex_lock(&chore->collector->in_force.lock);
	struct retention_options options = chore->collector->retention;
	pthread_mutex_unlock(&chore->collector->in_force.lock);

	bool is_mine;
	int err = store_is_mine(chore->store, "everything", &is_mine, error);
	return err || !is_mine ?
		       err :
		       retention_apply(chore->store, &options, clock_unix_s(), stop, error);
}

static int detect(struct chore *chore, const _Atomic bool *stop, struct error *error)
{
	pthread_mutex_lock(&chore->collector->in_force.lock);
	struct detector_options options = chore->collector->detector_options;
	pthread_mutex_unlock(&chore->collector->in_force.lock);
	return detector_pass(chore->store, &options, stop, error);
}

static void chore_run(void *context, const _Atomic bool *stop)
{
	int64_t start = clock_unix_s(), start_ns = clock_monotonic_ns();
	struct chore *chore = context;
	struct error error = {};
	int64_t patience_s = 2 * (int64_t)MIN(chore->interval_s, 1e9) + STALL_S;
	int err = store_join(chore->store, task_names[chore->task], patience_s, &error) ?:
			  chore->run(chore, stop, &error);

	chore->metrics->duration_ns = clock_monotonic_ns() - start_ns;
	chore->metrics->failures += err != 0;
	if (!err)
		chore->metrics->done_until = start;
	else if (!*stop)
		log_warn("%s failed and will be tried again: %s", task_names[chore->task],
			 error.text);
	chore->metrics->runs++;
}

static int start_chores(struct collector *collector, struct error *error)
{
	const struct chore plans[] = {
		{ TASK_COMPACTION, compact, COMPACT_INTERVAL_S },
		{ TASK_RETENTION, expire, RETENTION_INTERVAL_S },
		{ TASK_DETECTION, detect, collector->started->detect_every_s },
	};

	for (const struct chore *plan = plans; plan < plans + ARRAY_SIZE(plans); plan++) {
		struct chore *chore = &collector->chores[plan->task];

		*chore = *plan;
		chore->collector = collector;
		chore->metrics = &collector->metrics.tasks[plan->task];

		int err = store_open(&collector->started->store, &chore->store, error);
		if (err)
			return err;
		chore->periodic = periodic_start(task_names[plan->task], plan->interval_s,
						 NICENESS_CHORES, chore_run, chore);
	}
	return 0;
}

static void chore_stop(struct chore *chore)
{
	if (chore->periodic)
		periodic_stop(chore->periodic);
	if (chore->store)
		store_close(chore->store);
}

static void announce(struct daemon *daemon, const struct access_options *access)
{
	char address[ADDRESS_TEXT_SIZE];

	daemon_set_status(daemon, "listening on http%s://%s", access->cert_file ? "s" : "",
			  address_format(&access->listen, address));
	daemon_ready(daemon);
	if (!address_is_loopback(&access->listen) && !access_is_guarded(access))
		log_warn("anyone who can reach this port can read and write the data");
}

/* Hands the live settings to the threads that use them. Nothing may point into earlier ones. */
static void apply_settings(struct collector *collector, const struct serve_settings *settings)
{
	struct periodic *detection = collector->chores[TASK_DETECTION].periodic;
	struct alert_route_list routes = serve_settings_routes(settings,
							       &collector->started->access);

	notifier_set_routes(collector->shared.notifier, &routes);
	pthread_mutex_lock(&collector->in_force.lock);
	collector->in_force.line = &settings->line;
	collector->detector_options = settings->detector;
	collector->retention = settings->retention;
	pthread_mutex_unlock(&collector->in_force.lock);
	collector->chores[TASK_DETECTION].interval_s = settings->detect_every_s;
	if (detection)
		periodic_set_interval(detection, settings->detect_every_s);
}

/* A second collector usually finds the port taken too, but the folder is the better reason. */
static int claim_port_and_folder(struct collector *collector, int *listen_fd, struct error *error)
{
	struct serve_settings *settings = collector->started;
	struct error store_error;
	int listen_err = address_listen(&settings->access.listen, listen_fd, error);

	settings->store.create = !listen_err;
	int err = store_open(&settings->store, &collector->claim, &store_error) ?:
			  store_claim_serving(collector->claim, &store_error);
	if (!err || (listen_err && err != -EBUSY))
		return listen_err;
	if (!listen_err)
		close(*listen_fd);
	*error = store_error;
	return err;
}

static int collector_start(struct collector *collector, struct error *error)
{
	struct serve_settings *settings = collector->started;
	struct shared *shared = &collector->shared;
	int listen_fd;
	int err = keyring_new(&settings->access, &shared->keyring, error);

	if (!err)
		err = claim_port_and_folder(collector, &listen_fd, error);
	if (err)
		return err;
	shared->notifier = notifier_new(&settings->store);
	apply_settings(collector, settings);
	collector->metrics.start_time = clock_unix_s();
	shared->metrics = &collector->metrics;
	shared->settings = &collector->in_force;
	shared->binaries = binaries_new(&settings->symbols);
	err = server_start(&(struct server_options){ &settings->access, &settings->store, shared },
			   listen_fd, &collector->server, error);
	if (!err)
		err = start_chores(collector, error);
	if (!err)
		announce(&collector->daemon, &settings->access);
	return err;
}

static void *collector_stop(void *argument)
{
	struct collector *collector = argument;

	/* First, since a message that is cut short by running out of time would be repeated. */
	if (collector->shared.notifier)
		notifier_set_routes(collector->shared.notifier, &(struct alert_route_list){});
	if (collector->server)
		server_stop(collector->server);
	for (size_t task = 0; task < TASK_COUNT; task++)
		chore_stop(&collector->chores[task]);
	if (collector->shared.notifier)
		notifier_free(collector->shared.notifier);
	if (collector->shared.binaries)
		binaries_free(collector->shared.binaries);
	if (collector->shared.keyring)
		keyring_free(collector->shared.keyring);
	store_close(collector->claim);
	return NULL;
}

/* Every write is atomic and every sender retries, so what takes too long can be left undone. */
static void stop_in_time(struct collector *collector)
{
	struct timespec deadline = { .tv_sec = clock_unix_s() + STOP_SECONDS };

	if (!pthread_timedjoin_np(thread_start("stop", collector_stop, collector), NULL, &deadline))
		return;
	log_warn("stopping without waiting for the work in progress; it is done again after the "
		 "next start");
	_exit(EXIT_OK);
}

static sem_t signalled;
static _Atomic bool is_stop_asked, is_reload_asked;

static void on_signal(int number)
{
	if (number == SIGTERM || number == SIGINT)
		is_stop_asked = true;
	if (number == SIGHUP)
		is_reload_asked = true;
	if (is_stop_asked || number == SIGHUP)
		sem_post(&signalled);
}

/*
 * Handlers, since child processes would inherit blocked or ignored signals. A second request to
 * stop ends the process at once. A closed log or a limit on file size is an error, not the end.
 */
static void catch_signals(void)
{
	struct sigaction once = { .sa_handler = on_signal, .sa_flags = SA_RESTART | SA_RESETHAND };
	struct sigaction always = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	sem_init(&signalled, 0, 0);
	sigaction(SIGTERM, &once, NULL);
	sigaction(SIGINT, &once, NULL);
	sigaction(SIGHUP, &always, NULL);
	sigaction(SIGPIPE, &always, NULL);
	sigaction(SIGXFSZ, &always, NULL);
}

static int reload(void *context, const struct command_line **line, struct error *error)
{
	struct collector *collector = context;
	AUTO(serve_settings) struct serve_settings *next = NULL;
	int err = serve_settings_read(collector->argc, collector->argv, &next, error);

	if (err)
		return err;
	apply_settings(collector, next);
	*line = &next->line;
	serve_settings_free(collector->reloaded);
	collector->reloaded = MOVE(next);
	return 0;
}

/* The chores have no say in the watchdog: a pass over a large fleet may rightly take long. */
static void watch_until_stopped(struct collector *collector)
{
	struct daemon *daemon = &collector->daemon;

	while (!is_stop_asked) {
		int64_t until_ns = daemon_tick(daemon, server_turned_ns(collector->server) >
							       daemon->fed_ns);

		until_ns = MIN(until_ns,
			       clock_monotonic_ns() + KEYRING_RELOAD_INTERVAL_S * NS_PER_S);
		sem_clockwait(&signalled, CLOCK_MONOTONIC,
			      &(struct timespec){ until_ns / NS_PER_S, until_ns % NS_PER_S });

		bool is_reload = atomic_exchange(&is_reload_asked, false);
		keyring_reload(collector->shared.keyring);
		if (is_reload)
			daemon_reload(daemon, reload, collector);
	}
	log_info("stopping");
	daemon_stopping(daemon);
}

static int serve(struct serve_settings *settings, int argc, char **argv, struct error *error)
{
	struct collector collector = { argc, argv, settings,
				       .in_force.lock = PTHREAD_MUTEX_INITIALIZER };

	daemon_open(&collector.daemon, &settings->line);
	catch_signals();

	int err = collector_start(&collector, error);
	if (!err)
		watch_until_stopped(&collector);
	stop_in_time(&collector);
	serve_settings_free(collector.reloaded);
	daemon_clear(&collector.daemon);
	return err;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	AUTO(serve_settings) struct serve_settings *settings = NULL;
	int err = serve_settings_read(argc, argv, &settings, error);

	if (err && err != COMMAND_HELP_SHOWN && daemon_is_managed())
		return log_fail(DAEMON_EXIT_BAD_SETTINGS, "%s", error->text);
	if (err)
		return err;
	if (!settings->line.only_checks)
		return serve(settings, argc, argv, error);
	settings_print(&settings->line);
	return EXIT_OK;
}

COMMAND("serve", GROUP_DATA_IN, "run the collector that agents send to, and the detector", run);
