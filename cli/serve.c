#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "api/server.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/periodic.h"
#include "base/thread.h"
#include "cli/command.h"
#include "cli/data_options.h"
#include "collector/compact.h"
#include "collector/retention.h"
#include "detector/detector.h"

/* Docker kills a container 10 seconds after asking it to stop. */
#define STOP_SECONDS 8

struct options {
	double detect_every_s;
};

#define FIELD(name) offsetof(struct options, name)
static const struct setting settings[] = {
	{ "detect-every", parse_duration, FIELD(detect_every_s), "5m",
	  "how often to look for regressions; 0 for never" },
	{},
};

static const struct usage usage = {
	"stackshift serve --data DIR [--listen 127.0.0.1:PORT] [OPTION...]",
	"Runs the collector: it stores the windows that agents send, answers queries, and looks for\n"
	"regressions on a timer. Other commands can use the data folder meanwhile. Beyond loopback it\n"
	"needs TLS and tokens, whose files are read again every few seconds and on SIGHUP.\n",
	"  stackshift serve --data data\n"
	"  stackshift serve --data data --listen :7480 --tls-cert cert.pem --tls-key key.pem \\\n"
	"      --ingest-tokens ingest.txt --read-tokens read.txt --admin-tokens admin.txt\n",
};

/* Work on a timer, with a handle of its own. */
struct chore {
	enum task task;
	int (*run)(struct chore *chore, const _Atomic bool *stop, struct error *error);
	double interval_s; /* 0 for never */
	const struct collector *collector;
	struct task_metrics *metrics;
	struct store *store;
	struct periodic *periodic;
};

struct collector {
	struct options options;
	struct store_options store_options;
	struct access_options access;
	struct symbol_options symbol_options;
	struct detector_options detector_options;
	struct retention_options retention;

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
	return retention_apply(chore->store, &chore->collector->retention, clock_unix_s(), stop,
			       error);
}

static int detect(struct chore *chore, const _Atomic bool *stop, struct error *error)
{
	return detector_pass(chore->store, &chore->collector->detector_options, error);
}

static void chore_run(void *context, const _Atomic bool *stop)
{
	int64_t start = clock_unix_s(), start_ns = clock_monotonic_ns();
	struct chore *chore = context;
	struct error error = {};
	int err = chore->run(chore, stop, &error);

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
		{ TASK_DETECTION, detect, collector->options.detect_every_s },
	};

	for (const struct chore *plan = plans; plan < plans + ARRAY_SIZE(plans); plan++) {
		struct chore *chore = &collector->chores[plan->task];

		if (!plan->interval_s)
			continue;
		*chore = *plan;
		chore->collector = collector;
		chore->metrics = &collector->metrics.tasks[plan->task];

		int err = store_open(&collector->store_options, &chore->store, error);
		if (err)
			return err;
		chore->periodic = periodic_start(task_names[plan->task], plan->interval_s,
						 chore_run, chore);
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

static void announce(const struct access_options *access)
{
	char address[ADDRESS_TEXT_SIZE];

	log_info("listening on http%s://%s", access->cert_file ? "s" : "",
		 address_format(&access->listen, address));
	if (!address_is_loopback(&access->listen) && !access_is_guarded(access))
		log_warn("anyone who can reach this port can read and write the data");
}

static int collector_start(struct collector *collector, struct error *error)
{
	struct shared *shared = &collector->shared;
	int listen_fd;
	int err = keyring_new(&collector->access, &shared->keyring, error);

	if (!err)
		err = address_listen(&collector->access.listen, &listen_fd, error);
	if (err)
		return err;
	collector->metrics.start_time = clock_unix_s();
	shared->metrics = &collector->metrics;
	shared->binaries = binaries_new(&collector->symbol_options);
	err = server_start(&(struct server_options){ &collector->access, &collector->store_options,
						     shared },
			   listen_fd, &collector->server, error);
	if (err)
		return err;
	announce(&collector->access);
	return start_chores(collector, error);
}

static void *collector_stop(void *argument)
{
	struct collector *collector = argument;

	if (collector->server)
		server_stop(collector->server);
	for (size_t task = 0; task < TASK_COUNT; task++)
		chore_stop(&collector->chores[task]);
	if (collector->shared.binaries)
		binaries_free(collector->shared.binaries);
	if (collector->shared.keyring)
		keyring_free(collector->shared.keyring);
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
static _Atomic bool is_stop_asked;

static void on_signal(int number)
{
	if (number == SIGTERM || number == SIGINT)
		is_stop_asked = true;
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

static void reload_until_stopped(struct keyring *keyring)
{
	for (;;) {
		struct timespec deadline;

		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_sec += KEYRING_RELOAD_INTERVAL_S;
		sem_clockwait(&signalled, CLOCK_MONOTONIC, &deadline);
		if (is_stop_asked)
			break;
		keyring_reload(keyring);
	}
	log_info("stopping");
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct collector collector = { .shared.settings = line, .store_options.create = true };
	const struct setting_group groups[] = { { data_settings, &collector.store_options },
						{ access_settings, &collector.access },

						{ settings, &collector.options },
						{ detector_settings, &collector.detector_options },
						{ retention_settings, &collector.retention },
						{ symbol_settings, &collector.symbol_options },
						{ layout_settings, &collector.store_options },
						{} };

	int err = command_parse(&usage, groups, 0, 0, argc, argv, line, error);
	if (!err)
		err = access_check_options(&collector.access, error);
	if (err)
		return err;
	catch_signals();
	err = collector_start(&collector, error);
	if (!err)
		reload_until_stopped(collector.shared.keyring);
	stop_in_time(&collector);
	return err;
}

COMMAND("serve", GROUP_DATA_IN, "run the collector that agents send to, and the detector", run);
