/* Runs a command and measures it, with or without the sampler. */
#pragma once

#include "base/rng.h"
#include "detector/experiment/job.h"
#include "detector/experiment/judgement.h"
#include "detector/experiment/sampling.h"

struct lab_options {
	struct metric_options metrics;
	struct sampling_options sampling;
	const char *load;
	bool runs_to_end;
	uint64_t fixed_bytes, warm_ups, min_pairs;
	double timeout_s, budget_s, profile_s;
	bool wants_profiles;
	void (*amend_for_sampling)(void); /* changes the environment of sampled runs; may be NULL */
};

/* Fills a struct lab_options, but for its metrics and symbols. */
extern const struct setting lab_settings[];

/* One side of a comparison. */
struct entrant {
	const char *name; /* for messages: "the baseline" */
	const char *command;
	const char *folder; /* NULL for the present one */
	double fastest_s;   /* of its runs so far, or 0: what one takes when the host is quiet */
};

struct lab {
	const struct lab_options *options;
	struct metric_set metrics;
	struct rng rng;
	struct local_tables tables;
	bool has_run;
	char *output;	 /* the end of what the command that last failed had printed, or NULL */
	int exit_status; /* of that command; 0 if it failed in another way */
	const char *failed_folder; /* of its entrant */
	struct printed_value first_printed[LIMIT_EXPERIMENT_METRICS];
	bool has_seen_function;
	bool skips_function; /* for a while its CPU is not wanted, so pairs need no sampler */
};

/* Clear it even if this fails. */
int lab_init(struct lab *lab, const struct lab_options *options, struct error *error);
void lab_clear(struct lab *lab);
/* Keeps a failed job's output and status, and returns err. */
int lab_note_failure(struct lab *lab, const struct job *job, int err);

/* Runs it once, unsampled. values gets one for each metric, and 0 for the function's CPU. */
int lab_run(struct lab *lab, struct entrant *entrant, double *values, struct error *error);
/*
 * Runs it under the sampler, about as often as fits the time. values gets the means, and
 * the stacks are added to `sum` unless that is NULL. -ENOTSUP if this host cannot be sampled.
 */
int lab_sample(struct lab *lab, struct entrant *entrant, double seconds, double *values,
	       struct profile *sum, struct error *error);
/* Measures both sides in random order, under the sampler only if a metric needs it. */
int lab_measure_pair(struct lab *lab, struct entrant entrants[SIDES], struct pair *pair,
		     struct error *error);
