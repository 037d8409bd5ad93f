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
/* Answers the requests that have arrived whole, asks later ones to try again, and frees server. */
void server_stop(struct server *server);
