#include "detector/experiment/lab.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "detector/experiment/console.h"
#include "profile/merge.h"
#include "profile/names.h"

/* Starting an agent takes a while, so one value of a function's CPU is the mean over this long. */
#define FUNCTION_BATCH_S 0.25
/* They all wait at once, with two processes each. */
#define MAX_BATCH_RUNS 32
#define MARKER_PATIENCE_S 10
#define MAX_HZ 10000

#define FIELD(name) offsetof(struct lab_options, name)
const struct setting lab_settings[] = {
	{ "budget", parse_duration, FIELD(budget_s), "40s", "the most time for one comparison" },
	{ "warm-up-runs", parse_count, FIELD(warm_ups), "1",
	  "runs of each side that do not count" },
	{ "min-runs", parse_count, FIELD(min_pairs), NULL,
	  "of each side, whatever the verdict and the budget" },
	{ "timeout", parse_duration, FIELD(timeout_s), "10m",
	  "a run that takes longer is an error" },
	{ "load", parse_text, FIELD(load), NULL,
	  "runs beside a server, from its --marker on; the run ends when this does", "COMMAND" },
	{ "run-to-end", parse_flag, FIELD(runs_to_end), NULL,
	  "do not stop the command after the marker or the load" },
	{ "fixed-memory", parse_bytes, FIELD(fixed_bytes), NULL,
	  "an allocation to take off the peak memory" },
	{ "profile", parse_flag, FIELD(wants_profiles), "yes",
	  "sample more runs to see where the CPU went; --no-profile does not" },
	{ "profile-time", parse_duration, FIELD(profile_s), "2s",
	  "about how long those runs take in all" },
	{ "hz", parse_number, FIELD(sampling.hz), "2999", "samples a second in them" },
	{ "runtime-flags", parse_flag, FIELD(sampling.gives_runtime_flags), "yes",
	  "start Node and the JVM with the flags that name their functions" },
	{ "allow-unsafe-kernel", parse_flag, FIELD(sampling.allow_unsafe_kernel), NULL,
	  "sample on a kernel version that sampling can freeze" },
	{},
};

static int check_options(const struct lab_options *options, struct error *error)
{
	if (options->budget_s <= 0 || options->timeout_s <= 0)
		return error_set(error, -EINVAL, "--budget and --timeout must be above 0");
	if (options->min_pairs > LIMIT_EXPERIMENT_PAIRS)
		return error_set(error, -EINVAL, "--min-runs has a limit of %u",
				 LIMIT_EXPERIMENT_PAIRS);
	if (options->sampling.hz < 1 || options->sampling.hz > MAX_HZ)
		return error_set(error, -EINVAL, "--hz must be from 1 to %d", MAX_HZ);
	return 0;
}

int lab_init(struct lab *lab, const struct lab_options *options, struct error *error)
{
	*lab = (struct lab){ options, .rng = { (uint64_t)clock_read_ns(CLOCK_REALTIME) ^
					       (uint64_t)getpid() } };
	return check_options(options, error) ?:
		       metric_set_init(&lab->metrics, &options->metrics, error);
}

void lab_clear(struct lab *lab)
{
	metric_set_clear(&lab->metrics);
	local_tables_clear(&lab->tables);
	free(MOVE(lab->output));
}

int lab_note_failure(struct lab *lab, const struct job *job, int err)
{
	free(lab->output);
	lab->output = err == -EINTR ? NULL : transcript_ending(&job->transcript);
	lab->exit_status = job->has_ended && WIFEXITED(job->report.status) ?
				   WEXITSTATUS(job->report.status) :
				   0;
	return err;
}

struct run {
	struct job job, load;
	const struct job *suspect; /* the one that a failure is put down to */
	bool has_left_early;	   /* the server, while its load ran */
	struct printed_value printed[LIMIT_EXPERIMENT_METRICS];
	double values[LIMIT_EXPERIMENT_METRICS];
};

static void run_clear(struct run *run)
{
	job_clear(&run->load);
	job_clear(&run->job);
}

static int run_prepare(struct run *run, const struct lab *lab, const struct entrant *entrant,
		       void (*amend)(void), struct error *error)
{
	for (size_t m = 0; m < lab->metrics.count; m++)
		run->printed[m].number = NAN;
	run->suspect = &run->job;
	run->load.transcript = (struct transcript){ NULL, &lab->metrics, run->printed };
	run->job.transcript = (struct transcript){ lab->options->metrics.marker, &lab->metrics,
						   run->printed };

	int err = job_prepare(&run->job,
			      &(struct keeper_order){ entrant->command, entrant->folder, amend },
			      error);
	if (!err && lab->options->load)
		err = job_prepare(&run->load,
				  &(struct keeper_order){ lab->options->load, entrant->folder },
				  error);
	return err;
}

static int watch_for_marker(struct job *job, int64_t deadline_ns, struct error *error)
{
	int err = 0;

	while (!err && !job->transcript.marker_ns && !job->has_ended)
		err = job_advance(job, NULL, deadline_ns, error);
	return err;
}

/* A mistyped marker would otherwise look like a hang. */
static int await_marker(struct job *job, bool is_first, int64_t deadline_ns, struct error *error)
{
	int64_t patience_ns = is_first ? job_deadline(MARKER_PATIENCE_S) : INT64_MAX;
	int err = watch_for_marker(job, MIN(patience_ns, deadline_ns), error);

	if (err == -ETIMEDOUT && patience_ns < deadline_ns) {
		console_note("still waiting for '%.100s' in the output", job->transcript.marker);
		err = watch_for_marker(job, deadline_ns, error);
	}
	if (err == -ETIMEDOUT)
		return error_set(error, err, "did not print '%.100s' in time",
				 job->transcript.marker);
	if (err || job->transcript.marker_ns)
		return err;
	return job_check(job, error) ?:
				       error_set(error, -ENOEXEC, "ended without printing '%.100s'",
						 job->transcript.marker);
}

/* A load may end its server, but a server must not fail. */
static int apply_load(struct run *run, int64_t deadline_ns, struct error *error)
{
	int err = 0;

	job_start(&run->load);
	while (!err && !run->load.has_ended) {
		err = job_advance(&run->job, &run->load, deadline_ns, error);
		if (!err && run->job.has_ended && job_check(&run->job, error))
			return -ENOEXEC;
		run->has_left_early |= run->job.has_ended && !run->load.has_ended;
	}
	err = err ?: job_check(&run->load, error);
	run->suspect = err ? &run->load : &run->job;
	return err;
}

static int execute(struct run *run, const struct lab *lab, struct error *error)
{
	const struct lab_options *options = lab->options;
	int64_t deadline_ns = job_deadline(options->timeout_s);
	int err = 0;

	job_start(&run->job);
	if (options->metrics.marker)
		err = await_marker(&run->job, !lab->has_run, deadline_ns, error);
	if (!err && options->load)
		err = apply_load(run, deadline_ns, error);
	if (!err && run->has_left_early && !lab->has_run)
		console_warn(
			"the command ended before its load did; a server must stay in the foreground");
	if (!err && (options->metrics.marker || options->load) && !options->runs_to_end)
		job_stop(&run->job);
	err = err ?: job_finish(&run->job, NULL, deadline_ns, error);
	return err ?: job_check(&run->job, error);
}

static double seconds_of(int64_t ns)
{
	return (double)ns / NS_PER_S;
}

static int check_printed(const struct printed_value *printed, size_t m, struct lab *lab,
			 struct error *error)
{
	const struct lab_options *options = lab->options;
	const char *name = lab->metrics.items[m].name;
	const struct printed_value *first = &lab->first_printed[m];

	if (isnan(printed->number))
		return error_set(error, -ENOEXEC, "printed no value for %s%s", name,
				 options->metrics.marker && !options->load &&
						 !options->runs_to_end ?
					 " before its marker; see --run-to-end" :
					 "");
	if (!lab->has_run)
		lab->first_printed[m] = *printed;
	if (strcmp(first->unit, printed->unit) != 0)
		return error_set(error, -ENOEXEC,
				 "printed %s as %g%s, and an earlier run as %g%s; "
				 "have it printed in one unit",
				 name, printed->number, printed->unit, first->number, first->unit);
	return 0;
}

static int take_printed(struct run *run, struct lab *lab, struct error *error)
{
	int err = 0;

	for (size_t m = 0; !err && m < lab->metrics.count; m++) {
		if (lab->metrics.items[m].kind != METRIC_PRINTED)
			continue;
		run->values[m] = run->printed[m].number;
		err = check_printed(&run->printed[m], m, lab, error);
	}
	run->suspect = err && lab->options->load ? &run->load : &run->job;
	return err;
}

static int take_values(struct run *run, struct lab *lab, struct error *error)
{
	const struct keeper_report *report = &run->job.report;
	const struct keeper_report *timed = lab->options->load ? &run->load.report : report;
	int startup = metric_set_find_kind(&lab->metrics, METRIC_STARTUP);

	run->values[METRIC_CPU] = seconds_of(report->cpu_ns);
	run->values[METRIC_WALL] = seconds_of(timed->end_ns - timed->start_ns);
	run->values[METRIC_MEMORY] = (double)report->peak_bytes - (double)lab->options->fixed_bytes;
	if (startup >= 0)
		run->values[startup] = seconds_of(run->job.transcript.marker_ns - report->start_ns);
	if (run->values[METRIC_MEMORY] < 0)
		return error_set(
			error, -ERANGE,
			"had a peak of %.1f MiB resident, which is less than --fixed-memory",
			(double)report->peak_bytes / (1 << 20));
	return take_printed(run, lab, error);
}

static int run_measure(struct run *run, struct lab *lab, struct entrant *entrant,
		       struct error *error)
{
	int64_t start_ns = clock_monotonic_ns();
	struct error cause;
	int err = execute(run, lab, &cause) ?: take_values(run, lab, &cause);

	double took_s = seconds_of(clock_monotonic_ns() - start_ns);
	entrant->fastest_s = MIN(entrant->fastest_s ?: took_s, took_s);
	lab->has_run |= !err;
	if (!err)
		return 0;
	lab->failed_folder = entrant->folder;
	if (err == -EINTR)
		*error = cause;
	else
		error_format(error, "%s%s %s%s", run->suspect == &run->load ? "the load on " : "",
			     entrant->name, cause.text, err == -ETIMEDOUT ? "; see --timeout" : "");
	return lab_note_failure(lab, run->suspect, err);
}

int lab_run(struct lab *lab, struct entrant *entrant, double *values, struct error *error)
{
	AUTO_CLEAR(run) struct run run = {};
	int err = run_prepare(&run, lab, entrant, NULL, error) ?:
			  run_measure(&run, lab, entrant, error);

	if (!err)
		memcpy(values, run.values, sizeof(run.values));
	return err;
}

struct batch {
	struct run runs[MAX_BATCH_RUNS];
	size_t count;
	struct sampling sampling;
};

static void batch_clear(struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		run_clear(&batch->runs[i]);
	sampling_clear(&batch->sampling);
}

/* All the shells wait at their gates, so that one agent can follow them and nothing else. */
static int batch_measure(struct batch *batch, struct lab *lab, struct entrant *entrant,
			 struct error *error)
{
	uint64_t pids[MAX_BATCH_RUNS];
	int err = 0;

	for (size_t i = 0; !err && i < batch->count; i++) {
		err = run_prepare(&batch->runs[i], lab, entrant, lab->options->amend_for_sampling,
				  error);
		pids[i] = (uint64_t)batch->runs[i].job.report.shell;
	}
	err = err ?: sampling_start(&batch->sampling, pids, batch->count, error);
	for (size_t i = 0; !err && i < batch->count; i++)
		err = run_measure(&batch->runs[i], lab, entrant, error);
	return err ?: sampling_stop(&batch->sampling, error);
}

static double share_of(const struct profile *profile, const char *function)
{
	AUTO_FREE char *name = name_normalise(function);
	AUTO_FREE bool *is_it = xcalloc(profile->frames.count, sizeof(*is_it));
	double inside = 0, all = 0;

	for (size_t i = 0; i < profile->frames.count; i++)
		is_it[i] = !strcmp(profile_text(profile, profile->frames.items[i].name), name);
	LIST_EACH(sample, &profile->samples) {
		bool holds_it = false;

		for (size_t i = 0; i < sample->depth; i++)
			holds_it |= is_it[profile_stack(profile, sample)[i]];
		all += (double)sample->cpu_ns;
		inside += holds_it ? (double)sample->cpu_ns : 0;
	}
	return inside ? inside / all : 0;
}

int lab_sample(struct lab *lab, struct entrant *entrant, double seconds, double *values,
	       struct profile *sum, struct error *error)
{
	double fitting = entrant->fastest_s ? MAX(round(seconds / entrant->fastest_s), 1) : 1;
	AUTO_CLEAR(batch)
	struct batch batch = { .count = (size_t)MIN(fitting, MAX_BATCH_RUNS),
			       .sampling = { &lab->options->sampling, .is_quiet = true } };
	AUTO(profile) struct profile *profile = NULL;
	int function = metric_set_find_kind(&lab->metrics, METRIC_FUNCTION);
	int err = batch_measure(&batch, lab, entrant, error);

	err = err ?: sampling_read(&batch.sampling, &lab->tables, &profile, error);
	if (err)
		return console_check(error) ?: err;
	for (size_t m = 0; m < lab->metrics.count; m++) {
		values[m] = 0;
		for (size_t i = 0; i < batch.count; i++)
			values[m] += batch.runs[i].values[m] / (double)batch.count;
	}
	if (function >= 0) {
		values[function] = values[METRIC_CPU] *
				   share_of(profile, lab->options->metrics.function);
		lab->has_seen_function |= values[function] > 0;
	}
	if (sum)
		profile_merge(sum, profile);
	return 0;
}

int lab_measure_pair(struct lab *lab, struct entrant entrants[SIDES], struct pair *pair,
		     struct error *error)
{
	int function = metric_set_find_kind(&lab->metrics, METRIC_FUNCTION), err = 0;
	uint64_t first = rng_below(&lab->rng, SIDES);

	for (uint64_t turn = 0; !err && turn < SIDES; turn++) {
		uint64_t side = (first + turn) % SIDES;

		err = function >= 0 && !lab->skips_function ?
			      lab_sample(lab, &entrants[side], FUNCTION_BATCH_S, pair->values[side],
					 NULL, error) :
			      lab_run(lab, &entrants[side], pair->values[side], error);
	}
	return err;
}
