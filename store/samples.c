#include "store/samples.h"

void cell_merge(struct cell *cell, const struct cell *more)
{
	cell->start = MIN(cell->start, more->start);
	cell->end = MAX(cell->end, more->end);
	cell->longest_s = MAX(cell->longest_s, more->longest_s);
	cell->host_seconds += more->host_seconds;
	cell->cpu_ns += more->cpu_ns;
	cell->samples += more->samples;
	cell->truncated_ns += more->truncated_ns;
	cell->unnamed_ns += more->unnamed_ns;
}
