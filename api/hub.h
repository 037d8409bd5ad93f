/* What the connections and exchanges of one server share. */
#pragma once

#include <microhttpd.h>

#include "api/lane.h"
#include "base/thread.h"

struct hub {
	const struct access_options *access;
	const struct shared *shared;
	struct lane *lanes[LANE_NONE];
	unsigned max_connections;
	int wake_fd; /* an eventfd: resuming a connection does not wake the network thread by itself
		      */

	/* These belong to the network thread. */
	struct store *store; /* for the files that hold uploads */
	size_t uploads;	     /* bodies on disk */
	int64_t logged_ns;
	size_t unlogged;

	pthread_mutex_t lock;
	pthread_cond_t drained;
	size_t submitted; /* to a lane, and not yet answered on the wire */
	bool stopping;	  /* nothing more may be submitted */
};
