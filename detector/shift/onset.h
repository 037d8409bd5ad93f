/* When a shift began. The smaller it is beside the noise, the less exactly that is known. */
#pragma once

#include "detector/shift/trace.h"

struct onset {
	int64_t after,
		until;	   /* it began after the start of one cell, and no later than the next's */
	double likelihood; /* 1 for the likeliest */
};

struct onset_list {
	struct onset *items;
	size_t count, capacity;
};

/* The possibilities around the design's time, in order. */
struct onset_list onsets_weigh(const struct trace *trace);
