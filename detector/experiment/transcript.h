/* What a command prints, read as it comes in bounded memory. */
#pragma once

#include "detector/experiment/metric.h"

/* All zeros only keeps the end. */
struct transcript {
	const char *marker;
	const struct metric_set *metrics;
	struct printed_value
		*values; /* by metric; each printed one gets the last that was stated */

	int64_t marker_ns; /* when the marker came; 0 if it has not */
	struct buf tail, line;
};

void transcript_clear(struct transcript *transcript);
void transcript_add(struct transcript *transcript, const void *data, size_t size, int64_t now_ns);
/* Reads a last line that has no end. */
void transcript_finish(struct transcript *transcript);
/* The last lines, safe to show, for the caller to free. */
char *transcript_ending(const struct transcript *transcript);
