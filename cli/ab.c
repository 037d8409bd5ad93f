#include <string.h>

#include "cli/experiment.h"
#include "detector/source/checkout.h"

static const struct usage usage = {
	"stackshift ab --baseline COMMAND --candidate COMMAND [OPTION...]",
	"Runs two shell commands in random order until it is clear whether the candidate's CPU time,\n"
	"wall time or peak memory is worse by more than the tolerance. With --repo and --run, the two\n"
	"are revisions, built in scratch work trees. With the agent's privileges it also says which\n"
	"functions grew, and which commits touched them.\n"
	"CPU time is that of all the command's processes, and memory that of the largest.\n"
	"Exits 1 if something regressed, 0 if that is ruled out, and 3 if the budget was not enough.\n",
	"  stackshift ab --baseline './old input.json' --candidate './new input.json'\n"
	"  sudo stackshift ab --repo . --baseline main --candidate HEAD --build 'make -j8' \\\n"
	"      --run ./bench --fleet 2000 -o comment.md -o report.html\n"
	"  stackshift ab --baseline old/vm --candidate new/vm --marker 'login:' \\\n"
	"      --fixed-memory 128M --limit '125ms, 5MiB'\n"
	"  stackshift ab --baseline old/server --candidate new/server --marker listening \\\n"
	"      --load './client 10000' --printed 'rps=([0-9.]+) requests/s' --higher-is-better rps\n",
};

struct options {
	const char *sides[SIDES];
	struct experiment experiment;
};

static void options_clear(struct options *options)
{
	experiment_clear(&options->experiment);
}

#define FIELD(name) offsetof(struct options, name)
static const struct setting settings[] = {
	{ "baseline", parse_text, FIELD(sides[BASELINE]), NULL,
	  "a command, or with --repo a revision", "COMMAND", .required = true },
	{ "candidate", parse_text, FIELD(sides[CANDIDATE]), NULL,
	  "the one that is judged against it", "COMMAND", .required = true },
	{ "limit", parse_list, FIELD(experiment.lab_options.metrics.limits), NULL,
	  "an absolute budget for the candidate: 125ms, 5MiB or METRIC=VALUE; repeatable",
	  "LIMIT" },
	{},
};

static int compare_commands(struct options *options, struct duel *duel, json_t **out,
			    struct error *error)
{
	struct lab *lab = &options->experiment.lab;

	duel->entrants[BASELINE] = (struct entrant){ "the baseline", options->sides[BASELINE] };
	duel->entrants[CANDIDATE] = (struct entrant){ "the candidate", options->sides[CANDIDATE] };

	int err = duel_run(duel, lab, error) ?: duel_profile(duel, lab, error);
	if (!err)
		*out = summary_make(
			&(struct summary_source){ duel, lab, options->experiment.fleet });
	return err;
}

static void warn_of_mix_ups(json_t *summary, struct repo *repo, const struct commit commits[SIDES])
{
	if (!strcmp(commits[BASELINE].hash, commits[CANDIDATE].hash))
		summary_warn(summary, "Both sides are the same commit.");
	if (checkout_has_edits(repo, commits[CANDIDATE].hash) ||
	    checkout_has_edits(repo, commits[BASELINE].hash))
		summary_warn(
			summary,
			"The edits in your work tree were not measured. To include them, give --candidate $(git stash create).");
}

static int compare_revisions(struct options *options, struct duel *duel, json_t **out,
			     struct error *error)
{
	struct workshop *workshop = &options->experiment.workshop;
	struct lab *lab = &options->experiment.lab;
	AUTO_CLEAR(commit_list) struct commit_list commits = {};
	int err = 0;

	for (int side = 0; !err && side < SIDES; side++)
		err = repo_describe(workshop->repo, options->sides[side], &commits, error);
	err = err ?: revisions_build(duel, workshop, lab, commits.items, error);
	err = err ?: duel_run(duel, lab, error);
	err = err ?: duel_profile(duel, lab, error);
	if (err)
		return err;
	*out = revisions_summary(duel, workshop, lab, commits.items, options->experiment.fleet);
	warn_of_mix_ups(*out, workshop->repo, commits.items);
	return 0;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	AUTO_CLEAR(options) struct options options = {};
	struct experiment *experiment = &options.experiment;
	const struct setting_group groups[] = { { settings, &options },
						EXPERIMENT_GROUPS(experiment),
						{} };
	AUTO_CLEAR(duel) struct duel duel = {};
	AUTO(json) json_t *summary = NULL;
	int err = command_parse(&usage, groups, 0, 0, argc, argv, line, error);

	err = err ?: experiment_open(experiment, line, error);
	err = err   ?:
		      (experiment->workshop.repo ? compare_revisions : compare_commands)(
			      &options, &duel, &summary, error);
	err = err ?: experiment_report(experiment, "ab", summary, &duel, error);
	if (err)
		return experiment_fail(experiment, err);
	return duel.judgement.outcome == OUTCOME_REGRESSED ? EXIT_REGRESSED :
	       duel.judgement.outcome == OUTCOME_PASSED	   ? EXIT_OK :
							     EXIT_INCONCLUSIVE;
}

COMMAND("ab", GROUP_BEFORE_PRODUCTION, "compare two commands or revisions, soundly", run);
