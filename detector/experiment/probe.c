#include "detector/experiment/probe.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "detector/experiment/console.h"

/* As for `git bisect run`. */
#define EXIT_SKIP 125

/*
 * Each run is held against one of the good commit that was made just before or after it, so that
 * the state of the machine drops out. The line lies half-way to the bad commit.
 */
static bool is_slow(const struct hunt *hunt, const struct pair *pair)
{
	const struct metric *metric = &hunt->lab->metrics.items[hunt->metric];
	const json_t *ends = json_array_get(json_object_get(hunt->ends, "metrics"),
					    (size_t)hunt->metric);
	double good = pair->values[BASELINE][hunt->metric];
	double gap = good * json_get_measure(ends, "change");

	if (metric->kind == METRIC_FUNCTION || good <= 0 || !isfinite(gap))
		gap = json_get_measure(ends, "delta");

	double beyond = pair->values[CANDIDATE][hunt->metric] - good - gap / 2;
	return metric->is_benefit ? beyond < 0 : beyond > 0;
}

static int measure(struct hunt *hunt, size_t commit, struct entrant entrants[SIDES],
		   struct error *error)
{
	struct bisection_commit *known = &hunt->range.search.commits[commit];

	for (size_t count = 0; !known->is_spent && !bisection_may_move_on(known, count); count++) {
		int64_t start_ns = clock_monotonic_ns();
		struct pair pair;

		console_progress("measuring %.10s: %u runs slow, %u fast",
				 hunt->range.list.items[commit].hash, known->slow, known->fast);

		int err = lab_measure_pair(hunt->lab, entrants, &pair, error);
		if (err)
			return err;
		++*(is_slow(hunt, &pair) ? &known->slow : &known->fast);
		range_spend(&hunt->range, commit,
			    (double)(clock_monotonic_ns() - start_ns) / NS_PER_S,
			    hunt->lab->options->budget_s);
	}
	return 0;
}

/* The first line that speaks of an error, or else the last. */
static const char *telling_line(char *output)
{
	const char *last = "";

	for (char *line; (line = text_next_line(&output)); last = line)
		if (strcasestr(line, "error"))
			return line;
	return last;
}

static int skip(struct hunt *hunt, size_t commit, const struct error *cause)
{
	AUTO_FREE char *output = MOVE(hunt->lab->output);
	const char *line = output ? telling_line(output) : "";

	range_skip(&hunt->range, commit, cause->text);
	console_note("skipping it: %s%s%.200s", cause->text, *line ? ": " : "", line);
	return 0;
}

static const char *standing_of(const struct bisection_commit *known)
{
	if (!known->slow && !known->fast)
		return "untried";
	if (!bisection_may_move_on(known, SIZE_MAX))
		return "unclear";
	return known->slow > known->fast ? "bad" : "good";
}

static int warm_up_and_measure(struct hunt *hunt, size_t commit, struct entrant entrants[SIDES],
			       struct error *error)
{
	const struct bisection_commit *known = &hunt->range.search.commits[commit];
	double ignored[LIMIT_EXPERIMENT_METRICS];
	int err = 0;

	for (uint64_t i = 0;
	     !err && !known->slow && !known->fast && i < hunt->lab->options->warm_ups; i++)
		err = lab_run(hunt->lab, &entrants[CANDIDATE], ignored, error);
	hunt->lab->skips_function = hunt->lab->metrics.items[hunt->metric].kind != METRIC_FUNCTION;
	err = err ?: measure(hunt, commit, entrants, error);
	hunt->lab->skips_function = false;
	return err;
}

int probe_commit(struct hunt *hunt, size_t commit, struct error *error)
{
	const struct bisection_commit *known = &hunt->range.search.commits[commit];
	const struct commit *subject = &hunt->range.list.items[commit];
	const char *earlier = standing_of(known);
	struct entrant entrants[SIDES];
	int err = workshop_entrant(hunt->workshop, hunt->lab, hunt->range.ends.items[0].hash,
				   &entrants[BASELINE], error);

	if (err)
		return err;
	err = workshop_entrant(hunt->workshop, hunt->lab, subject->hash, &entrants[CANDIDATE],
			       error);
	if (err)
		return err == -ENOEXEC ? skip(hunt, commit, error) : err;
	err = warm_up_and_measure(hunt, commit, entrants, error);
	if (err && hunt->lab->failed_folder != entrants[CANDIDATE].folder)
		return err;
	if (err == -ENOEXEC && hunt->lab->exit_status == EXIT_SKIP)
		return skip(hunt, commit, error);
	if (err == -ENOEXEC || err == -ETIMEDOUT) {
		struct error cause = *error;

		return error_set(error, err,
				 "%.600s; to go on without that commit, add --skip %.10s",
				 cause.text, subject->hash);
	}
	if (!err && strcmp(standing_of(known), earlier) != 0)
		console_note("%.10s is %s: %u of %u runs were slow (%.60s)", subject->hash,
			     standing_of(known), known->slow, known->slow + known->fast,
			     subject->subject);
	return err;
}
