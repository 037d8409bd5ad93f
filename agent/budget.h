/* Keeps the agent's own CPU time within a budget by stretching the time between samples. */
#pragma once

#include <stdint.h>

struct budget {
	int64_t nominal_period_ns;
	int64_t period_ns; /* from nominal_period_ns up to a second */
};

/* load is the CPU time used since the last call, as a multiple of what was allowed. */
void budget_adjust(struct budget *budget, double load);
