/* The doctor's checks of the kernel and of what this process may do. */
#pragma once

#include <stdint.h>

#include "agent/doctor/checkup.h"
#include "agent/kernel/requirements.h"

struct host_facts {
	struct kernel_version version;
	bool has_btf;
	uint64_t capabilities; /* a bit for each effective one */
	bool has_perf_events;
	int paranoid; /* kernel.perf_event_paranoid */
	int perf_err; /* of opening an event on a CPU, one that measures nothing */
};

struct host_facts host_facts_read(void);
/* False if one of them rules out sampling. */
bool host_check(const struct host_facts *facts, bool allow_unsafe_kernel, struct checkup *checkup);
