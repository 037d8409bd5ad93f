/* What is measured of each run, and what is asked of it. */
#pragma once

#include <regex.h>

#include "base/settings.h"
#include "schema/limits.h"

/* Every set begins with the first three, so their kinds are also their positions. */
enum metric_kind {
	METRIC_CPU,
	METRIC_WALL,
	METRIC_MEMORY,
	METRIC_STARTUP,
	METRIC_PRINTED,
	METRIC_FUNCTION
};

struct metric {
	enum metric_kind kind;
	char *name;
	bool is_judged;	 /* against the tolerance; if not, it is only shown */
	bool is_benefit; /* more of it is better */
	double limit;	 /* for the candidate's median, in its unit; NAN if there is none */
	/* For METRIC_PRINTED. */
	regex_t *pattern;
	size_t number_group;
};

struct metric_options {
	struct string_list judged, printed, benefits, limits;
	const char *marker, *function;
	double tolerance;
};

/* Fills a struct metric_options. */
extern const struct setting metric_settings[];

struct metric_set {
	struct metric items[LIMIT_EXPERIMENT_METRICS];
	size_t count;
	double tolerance;
};

/* Clear the set even if this fails. */
int metric_set_init(struct metric_set *set, const struct metric_options *options,
		    struct error *error);
void metric_set_clear(struct metric_set *set);
/* Positions, or -1. */
int metric_set_find(const struct metric_set *set, const char *name);
int metric_set_find_kind(const struct metric_set *set, enum metric_kind kind);

/* "seconds", "bytes", or NULL for a printed number. */
const char *metric_unit(const struct metric *metric);

struct printed_value {
	double number;
	char unit[8]; /* what followed it, as in 1.5ms, 2 GB or 1.2k */
};

/* Whether this line of output states a printed metric. */
bool metric_read(const struct metric *metric, const char *line, struct printed_value *out);
