/* The collector's HTTP server: the routes of api/routes.h on a port. */
#pragma once

#include "api/worker.h"

struct server;

/* All of it must outlive the server. */
struct server_options {
	const struct access_options *access;
	const struct store_options *store;
	const struct shared *shared;
};

/* Serves from threads of its own. Takes over listen_fd, also on failure. */
int server_start(const struct server_options *options, int listen_fd, struct server **out,
		 struct error *error);
/*
 * The monotonic time since which both the network's loop and the one that stores windows have come
 * round. Each does several times a second, unless it hangs. Queries and uploads do not count.
 */
int64_t server_turned_ns(struct server *server);
/* Answers the requests that have arrived whole, asks later ones to try again, and frees server. */
void server_stop(struct server *server);
