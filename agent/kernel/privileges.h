/*
 * Doing without CAP_SYS_ADMIN. Debian's and Ubuntu's kernels ask for it in perf_event_open while
 * kernel.perf_event_paranoid is above 2, and a CPU that comes online needs new events at any time.
 * On such a kernel a helper process keeps that one capability and opens the events, so that the
 * process that parses binaries and talks to the network never has it.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/*
 * Gives up CAP_SYS_ADMIN for good, after starting the helper if the kernel needs one. Does nothing
 * for root, or where that capability stands in for narrower ones. Capabilities belong to threads,
 * so this must come before the first is started.
 */
int privileges_shed_admin(struct error *error);

/* The helper ends when this process does. It opens only what the agent uses, else -EPERM. */
int privileges_start_helper(struct error *error);

/*
 * perf_event_open, through the helper if there is one. Returns the descriptor or a negative errno:
 * -EPIPE if the helper has ended. For one thread at a time.
 */
int privileges_open_event(const struct perf_event_attr *attributes, int target, int cpu,
			  unsigned long flags);
