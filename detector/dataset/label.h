/*
 * From a tuple's measures to its label. Final rows must keep their labels for ever, so a different
 * rule needs a new TUPLE_VERSION and leaves this one in place for the rows that have the old.
 */
#pragma once

#include "base/json.h"

/* With fewer, the code may hardly have run, and its cost says nothing about the edit. */
#define LABEL_MIN_SAMPLES 50

struct label_options {
	double threshold; /* the smallest change of share that is not benign */
	double max_cv;
};

enum label { LABEL_NONE, LABEL_BENIGN, LABEL_REGRESSION, LABEL_IMPROVEMENT, LABEL_COUNT };

enum filter {
	FILTER_NONE,
	FILTER_TOO_FEW_SAMPLES,
	FILTER_UNSTABLE,
	FILTER_COST_SHIFT,
	FILTER_STACK_QUALITY,
	FILTER_INCONCLUSIVE,
	FILTER_COUNT,
};

/* As exported; NULL for LABEL_NONE and FILTER_NONE. */
const char *label_name(enum label label);
const char *filter_name(enum filter filter);

struct verdict {
	enum label label; /* LABEL_NONE only in a filtered row */
	enum filter filter;
};

/* measures is as schema/tuple.h describes it. */
struct verdict label_tuple(const json_t *measures, const struct label_options *options);
