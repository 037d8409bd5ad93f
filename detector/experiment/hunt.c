#include "detector/experiment/hunt.h"

#include <math.h>
#include <unistd.h>

#include "detector/experiment/console.h"
#include "detector/experiment/journal.h"
#include "detector/experiment/probe.h"

/* After so many culprits that proved innocent, the range has no one cause. */
#define MAX_ACQUITTALS 3
/* Of a comparison, however slow its runs: with fewer, all the builds may have been for nothing. */
#define LEAST_PAIRS 6
/* A change within the tolerance still convicts if it is this much of that between the ends. */
#define TELLING_PART 0.25

static int take_hints(struct hunt *hunt, struct error *error)
{
	const json_t *suspects = hunt->options->suspects;
	struct range *range = &hunt->range;
	char hash[COMMIT_TEXT_SIZE];

	for (size_t i = 0; i < json_array_size(suspects); i++) {
		const json_t *suspect = json_array_get(suspects, i);
		size_t commit = range_find(range, json_get_text(suspect, "commit") ?: "");

		if (commit != NO_COMMIT)
			range->search.commits[commit].suspicion =
				fmax(json_get_measure(suspect, "confidence"), 0);
	}
	LIST_EACH(revision, &hunt->options->skipped) {
		int err = repo_resolve(range->repo, *revision, hash, error);

		if (err)
			return error_wrap(error, err, "--skip");
		if (range_find(range, hash) >= range->list.count - 1)
			return error_set(error, -EINVAL,
					 "--skip: %.10s is not between the good and the bad commit",
					 hash);
		range_skip(range, range_find(range, hash), "--skip names it");
	}
	for (size_t i = 0; i < range->list.count; i++)
		range_spend(range, i, 0, hunt->lab->options->budget_s);
	return 0;
}

/* Half a comparison is no ground to go on from. */
static int run_whole(struct duel *duel, struct lab *lab, struct error *error)
{
	duel->least_pairs = LEAST_PAIRS;
	return duel_run(duel, lab, error) ?: console_check(error);
}

static int compare_ends(struct hunt *hunt, struct error *error)
{
	const struct commit *ends = hunt->range.ends.items;
	AUTO_CLEAR(duel) struct duel duel = {};
	int err = revisions_build(&duel, hunt->workshop, hunt->lab, ends, error);

	if (err)
		return err;
	console_note("comparing good %.10s with bad %.10s", ends[0].hash, ends[1].hash);
	err = run_whole(&duel, hunt->lab, error);
	if (!err)
		hunt->ends = revisions_summary(&duel, hunt->workshop, hunt->lab, ends,
					       hunt->options->fleet);
	return err;
}

/* Certainly worse, and probably by more than the tolerance. */
static bool differs(const json_t *row, const struct metric *metric)
{
	double sign = metric->is_benefit ? -1 : 1;
	double least = sign *
		       json_get_measure(row, metric->is_benefit ? "delta_high" : "delta_low");

	return json_has_text(row, "verdict", "regressed") ||
	       (least > 0 &&
		sign * json_get_measure(row, "change") > json_get_measure(row, "tolerance"));
}

/* Of those that got worse, the one that the user has said most about. */
static int choose_metric(const struct hunt *hunt)
{
	static const enum metric_kind order[] = { METRIC_FUNCTION, METRIC_PRINTED, METRIC_STARTUP,
						  METRIC_CPU,	   METRIC_WALL,	   METRIC_MEMORY };
	const struct metric_set *set = &hunt->lab->metrics;
	const json_t *rows = json_object_get(hunt->ends, "metrics");
	int doubtful = -1;

	for (size_t k = 0; k < ARRAY_SIZE(order); k++) {
		for (size_t m = 0; m < set->count; m++) {
			const struct metric *metric = &set->items[m];

			if (metric->kind != order[k] || !metric->is_judged ||
			    !differs(json_array_get(rows, m), metric))
				continue;
			if (json_has_text(json_array_get(rows, m), "verdict", "regressed"))
				return (int)m;
			doubtful = doubtful < 0 ? (int)m : doubtful;
		}
	}
	return doubtful;
}

static int search(struct hunt *hunt, struct error *error)
{
	int err = journal_write(hunt->journal, &hunt->range, hunt->ends, error);

	for (size_t next; !err && (next = bisection_choose(&hunt->range.search)) != NO_COMMIT;) {
		err = probe_commit(hunt, next, error);

		int written = journal_write(hunt->journal, &hunt->range, hunt->ends,
					    err ? NULL : error);
		err = err ?: written;
	}
	free(hunt->culprits.items);
	hunt->culprits = bisection_culprits(&hunt->range.search);
	return err;
}

/* A culprit that was reverted is not why the bad end is slow, if the revert is fast again. */
static int search_past_reverts(struct hunt *hunt, struct error *error)
{
	for (;;) {
		int err = search(hunt, error);
		size_t revert = !err && hunt->culprits.count == 1 ?
					range_find_revert(&hunt->range,
							  hunt->culprits.items->commit) :
					NO_COMMIT;

		if (revert == NO_COMMIT)
			return err;

		const struct bisection_commit *known = &hunt->range.search.commits[revert];
		err = probe_commit(hunt, revert, error);
		if (err || known->fast <= known->slow)
			return err;
		console_note("the slowdown up to there was reverted; searching on");
		range_start_after(&hunt->range, revert);
	}
}

static bool is_culprit(const struct hunt *hunt, size_t commit)
{
	LIST_EACH(culprit, &hunt->culprits)
		if (culprit->commit == commit)
			return true;
	return false;
}

/* The nearest commit by first parents that is in no doubt and builds; else the good one. */
static int build_predecessor(struct hunt *hunt, size_t commit, struct commit_list *out,
			     struct error *error)
{
	const struct range *range = &hunt->range;
	char hash[COMMIT_TEXT_SIZE];
	struct entrant ignored;

	while (commit != NO_COMMIT &&
	       repo_parent_hash(range->repo, range->list.items[commit].hash, 0, hash)) {
		commit = range_find(range, hash);
		if (commit != NO_COMMIT &&
		    (range->search.commits[commit].is_skipped || is_culprit(hunt, commit)))
			continue;

		int err = workshop_entrant(hunt->workshop, hunt->lab, hash, &ignored, error);
		if (err != -ENOEXEC)
			return err ?: repo_describe(range->repo, hash, out, error);
		free(MOVE(hunt->lab->output));
	}
	return repo_describe(range->repo, range->ends.items[0].hash, out, error);
}

/* A change of the last comparison as a part of that between the ends. */
static double part_of_whole(const struct hunt *hunt, double change)
{
	const json_t *whole = json_array_get(json_object_get(hunt->ends, "metrics"),
					     (size_t)hunt->metric);

	return change * hunt->duel.judgement.estimates[hunt->metric].unit /
	       json_get_measure(whole, "delta");
}

static bool is_convicted(const struct hunt *hunt)
{
	const struct estimate *estimate = &hunt->duel.judgement.estimates[hunt->metric];

	return estimate_is_worse(estimate, &hunt->lab->metrics.items[hunt->metric]) &&
	       (estimate->outcome != OUTCOME_PASSED ||
		part_of_whole(hunt, estimate->change) >= TELLING_PART);
}

/* *is_acquitted says that the newest culprit proved no worse than what came before them all. */
static int examine(struct hunt *hunt, bool *is_acquitted, struct error *error)
{
	size_t last = hunt->culprits.items[hunt->culprits.count - 1].commit;
	const struct estimate *estimate = &hunt->duel.judgement.estimates[hunt->metric];
	AUTO_CLEAR(commit_list) struct commit_list sides = {};

	hunt->verdict = hunt->culprits.count > 1 ? HUNT_AMBIGUOUS : HUNT_UNCONFIRMED;
	if (hunt->range.search.commits[last].is_skipped)
		return 0;

	int err = build_predecessor(hunt, last, &sides, error);
	err = err   ?:
		      repo_describe(hunt->range.repo, hunt->range.list.items[last].hash, &sides,
				    error);
	err = err ?: revisions_build(&hunt->duel, hunt->workshop, hunt->lab, sides.items, error);
	if (err)
		return err;
	console_note("comparing %.10s with %.10s before it", sides.items[1].hash,
		     sides.items[0].hash);
	hunt->lab->has_seen_function = true; /* the ends showed it, though these two may lack it */
	err = run_whole(&hunt->duel, hunt->lab, error);
	if (err)
		return err;
	if (is_convicted(hunt)) {
		hunt->verdict = hunt->culprits.count > 1 ? HUNT_AMBIGUOUS : HUNT_FOUND;
		err = duel_profile(&hunt->duel, hunt->lab, error);
	} else if (estimate->outcome <= OUTCOME_PASSED) {
		hunt->verdict = HUNT_UNCONFIRMED;
		*is_acquitted = true;
	}
	hunt->comparison = revisions_summary(&hunt->duel, hunt->workshop, hunt->lab, sides.items,
					     hunt->options->fleet);
	return err;
}

static void acquit(struct hunt *hunt)
{
	size_t last = hunt->culprits.items[hunt->culprits.count - 1].commit;

	LIST_EACH(culprit, &hunt->culprits)
		if (bisection_has(&hunt->range.search, last, culprit->commit))
			range_acquit(&hunt->range, culprit->commit);
}

static int pursue(struct hunt *hunt, struct error *error)
{
	for (int acquittals = 0;; acquittals++) {
		bool is_acquitted = false;
		int err = search_past_reverts(hunt, error);

		hunt->verdict = HUNT_UNCONFIRMED;
		if (!err && hunt->culprits.count)
			err = examine(hunt, &is_acquitted, error);
		if (err || !is_acquitted || acquittals == MAX_ACQUITTALS)
			return err;
		console_note("it is no worse, so a step was wrong; searching on");
		acquit(hunt);
		duel_clear(&hunt->duel);
		json_decref(MOVE(hunt->comparison));
	}
}

static int begin(struct hunt *hunt, struct error *error)
{
	const struct workshop_options *workshop = hunt->workshop->options;
	struct range *range = &hunt->range;
	int err = range_read(range, hunt->workshop->repo, hunt->options->good, hunt->options->bad,
			     error);

	if (err)
		return err;
	if (range->dropped_count)
		console_warn(
			"the bad commit lacks %zu commits that the good one has; the lack of one "
			"may be the cause, which bisecting cannot show",
			range->dropped_count);
	hunt->journal = journal_path(range, hunt->workshop, hunt->lab->options);
	if (workshop->is_fresh)
		unlink(hunt->journal);
	else
		err = journal_read(hunt->journal, range, &hunt->ends, error);
	hunt->was_resumed = hunt->ends;
	if (hunt->was_resumed)
		console_note("going on with an earlier bisection; --fresh starts again");
	err = err ?: take_hints(hunt, error);
	return err || hunt->ends ? err : compare_ends(hunt, error);
}

int hunt_run(struct hunt *hunt, struct error *error)
{
	int err = begin(hunt, error);

	if (err)
		return err;
	hunt->metric = choose_metric(hunt);
	if (hunt->metric < 0) {
		hunt->verdict = json_has_text(hunt->ends, "verdict", "passed") ?
					HUNT_NO_DIFFERENCE :
					HUNT_INCONCLUSIVE;
	} else {
		console_note("following %s through %zu commits",
			     hunt->lab->metrics.items[hunt->metric].name, hunt->range.list.count);
		err = pursue(hunt, error);
	}
	/* A search in doubt can go on, with a larger budget or once a commit builds. */
	if (!err && hunt->verdict != HUNT_AMBIGUOUS && hunt->verdict != HUNT_UNCONFIRMED)
		unlink(hunt->journal);
	return err == -EINTR ?
		       error_set(error, err, "interrupted; the same command goes on from here") :
		       err;
}

void hunt_clear(struct hunt *hunt)
{
	range_clear(&hunt->range);
	free(MOVE(hunt->journal));
	free(MOVE(hunt->culprits.items));
	duel_clear(&hunt->duel);
	json_decref(MOVE(hunt->ends));
	json_decref(MOVE(hunt->comparison));
}
