/* A cpu-clock event on each CPU that runs the BPF program. Virtual machines have no other. */
#pragma once

#include <stdint.h>

#include "agent/kernel/cpus.h"

struct timers;

/* They tick once a second until timers_set_period. Freeing them detaches the program. */
int timers_new(const struct cpus *cpus, int program_fd, struct timers **out, struct error *error);
void timers_free(struct timers *timers);
DEFINE_AUTO(timers, struct timers, timers_free)

/* The next tick comes one period from now. */
void timers_set_period(struct timers *timers, int64_t period_ns);
/* False if one has stood still since the last call: its CPU was offline, which ends it for good. */
bool timers_are_running(struct timers *timers);
