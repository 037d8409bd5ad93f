#include "api/server.h"

#include <gnutls/abstract.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/connection.h"
#include "api/exchange.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "schema/limits.h"

/* An agent keeps its connection from one window to the next. */
#define IDLE_TIMEOUT_S 150u
/* Kept for the store, uploads, repositories and CONNECTIONS_TO_REFUSE. */
#define SPARE_DESCRIPTORS 256u
/* How long replies that are ready may take to leave when the server stops. */
#define FAREWELL_NS (2 * NS_PER_S)

struct server {
	struct hub hub;
	struct MHD_Daemon *daemon;
	pthread_t network_thread;
	_Atomic int64_t turned_ns;
	_Atomic bool is_drained;
};

/* The usual soft limit of 1,024 descriptors would turn away most of a fleet. */
static unsigned connection_limit(void)
{
	const rlim_t wanted = LIMIT_CONNECTIONS + SPARE_DESCRIPTORS;
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, wanted));
	setrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_cur >= wanted)
		return LIMIT_CONNECTIONS;

	unsigned count = (unsigned)(limit.rlim_cur - MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 2));
	log_info("the limit on open files leaves room for %u connections", count);
	return count;
}

static int start_lanes(struct hub *hub, const struct server_options *options, struct error *error)
{
	int err = store_open(options->store, &hub->store, error);

	for (enum lane_kind kind = 0; !err && kind < LANE_NONE; kind++)
		err = lane_start(&(struct lane_options){ kind, options->store, options->shared,
							 exchange_resume },
				 &hub->lanes[kind], error);
	return err;
}

/* libmicrohttpd does not start without one, but api/connection.h gives each session its own. */
static int no_certificate(gnutls_session_t session, const gnutls_datum_t *authorities,
			  int authority_count, const gnutls_pk_algorithm_t *algorithms,
			  int algorithm_count, gnutls_pcert_st **chain, unsigned *length,
			  gnutls_privkey_t *key)
{
	return -1;
}

static struct MHD_Daemon *start_daemon(struct hub *hub, int listen_fd)
{
	unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME;
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, listen_fd },
		{ MHD_OPTION_CONNECTION_LIMIT, hub->max_connections + CONNECTIONS_TO_REFUSE },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)exchange_end, hub },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)connection_notify, hub },
		/* The rest is for TLS only. */
		{ hub->access->cert_file ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END, 0,
		  TLS_PRIORITIES },
		{ MHD_OPTION_HTTPS_CERT_CALLBACK, 0, no_certificate },
		{ MHD_OPTION_END },
	};

	if (hub->access->listen.any.sa_family == AF_INET6)
		flags |= MHD_USE_IPv6;
	if (hub->access->cert_file)
		flags |= MHD_USE_TLS;
	return MHD_start_daemon(flags, 0, NULL, NULL, exchange_advance, hub, MHD_OPTION_ARRAY,
				options, MHD_OPTION_END);
}

static void wait_for_network(struct server *server)
{
	struct pollfd sources[] = {
		{ server->hub.wake_fd, POLLIN },
		{ MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN },
	};
	unsigned long long timeout_ms = ULLONG_MAX;

	MHD_get_timeout(server->daemon, &timeout_ms);
	poll(sources, ARRAY_SIZE(sources), (int)MIN(timeout_ms, LANE_TURN_NS / NS_PER_MS));
	if (sources[0].revents)
		eventfd_read(server->hub.wake_fd, &(eventfd_t){ 0 });
}

/* libmicrohttpd's own thread would do the same, but give no sign of life. */
static void *run_network(void *argument)
{
	struct server *server = argument;

	while (!server->is_drained) {
		server->turned_ns = clock_monotonic_ns();
		wait_for_network(server);
		MHD_run(server->daemon);
	}
	return NULL;
}

int64_t server_turned_ns(struct server *server)
{
	int64_t network_ns = server->turned_ns;
	int64_t windows_ns = lane_turned_ns(server->hub.lanes[LANE_WINDOWS]);

	return MIN(network_ns, windows_ns);
}

int server_start(const struct server_options *options, int listen_fd, struct server **out,
		 struct error *error)
{
	struct server *server = xmalloc(sizeof(*server));

	*server = (struct server){
		.hub = { options->access, options->shared, .max_connections = connection_limit(),
			 .wake_fd = eventfd(0, EFD_CLOEXEC), .lock = PTHREAD_MUTEX_INITIALIZER,
			 .drained = PTHREAD_COND_INITIALIZER }
	};

	int err = server->hub.wake_fd < 0 ? error_from_errno(error, "cannot make an eventfd") :
					    start_lanes(&server->hub, options, error);
	if (err)
		close(listen_fd);
	else
		server->daemon = start_daemon(&server->hub, listen_fd);
	if (!err && !server->daemon)
		err = error_from_errno(error, "cannot start the HTTP server");
	if (err) {
		server_stop(server);
		return err;
	}
	server->network_thread = thread_start("network", run_network, server);
	*out = server;
	return 0;
}

void server_stop(struct server *server)
{
	struct hub *hub = &server->hub;

	pthread_mutex_lock(&hub->lock);
	hub->stopping = true;
	pthread_mutex_unlock(&hub->lock);
	/* This resumes every suspended connection, as libmicrohttpd needs before it stops. */
	for (enum lane_kind kind = 0; kind < LANE_NONE; kind++)
		if (hub->lanes[kind])
			lane_stop(hub->lanes[kind]);

	int64_t deadline_ns = clock_monotonic_ns() + FAREWELL_NS;
	pthread_mutex_lock(&hub->lock);
	while (hub->submitted && thread_wait(&hub->drained, &hub->lock, deadline_ns))
		continue;
	pthread_mutex_unlock(&hub->lock);

	server->is_drained = true;
	if (server->daemon) {
		pthread_join(server->network_thread, NULL);
		MHD_stop_daemon(server->daemon);
	}
	if (hub->store)
		store_close(hub->store);
	fd_close(&hub->wake_fd);
	free(server);
}
