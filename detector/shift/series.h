/* Level shifts in any one time series. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct series_point {
	double time;  /* in seconds; not decreasing. Only daily and weekly cycles use it */
	double value; /* finite */
};

struct series_shift {
	size_t index; /* of the first point after the change */
	double before, after;
	bool is_transient; /* either edge of a change that went away */
};

/* Returns how many there are; the caller frees *out. */
size_t series_shifts(const struct series_point *series, size_t count, struct series_shift **out);
