/* Which CPUs are online, and the perf events that are opened on each. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/mem.h"

/* All zeros is an empty set. */
struct cpus {
	LIST(int) numbers;
};

void cpus_clear(struct cpus *cpus);
/* The kernel's list format: "0-3,8,10-11". */
int cpus_parse(const char *text, struct cpus *out);
int cpus_read_online(struct cpus *out, struct error *error);
bool cpus_are_equal(const struct cpus *a, const struct cpus *b);

/* perf_event_open. Returns the descriptor or a negative errno: -ENODEV if cpu is offline. */
int cpu_open_event(struct perf_event_attr *attributes, int target, int cpu, unsigned long flags);
