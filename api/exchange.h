/* The life of one request inside libmicrohttpd, from its headers to its reply. */
#pragma once

#include <microhttpd.h>

#include "api/access.h"
#include "api/lane.h"
#include "base/thread.h"

/* What the exchanges of one server share. */
struct exchange_hub {
	const struct access_options *access;
	struct lane *lanes[LANE_NONE];

	/* These belong to the network thread. */
	struct store *store; /* for the files that hold uploads */
	uint64_t held_bytes; /* of bodies in memory */
	size_t uploads;	     /* bodies on disk */
	int64_t logged_ns;
	size_t unlogged;

	pthread_mutex_t lock;
	pthread_cond_t drained;
	size_t submitted; /* to a lane, and not yet answered on the wire */
	bool stopping;	  /* nothing more may be submitted */
};

/* libmicrohttpd's two callbacks; their first argument is the hub. */
enum MHD_Result exchange_advance(void *context, struct MHD_Connection *connection, const char *path,
				 const char *method, const char *version, const char *data,
				 size_t *size, void **state);
void exchange_end(void *context, struct MHD_Connection *connection, void **state,
		  enum MHD_RequestTerminationCode reason);
/* For lane_options.answered. */
void exchange_resume(struct request *request);
