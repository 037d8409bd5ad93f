#include <math.h>
#include <string.h>

#include "api/questions.h"
#include "cli/experiment.h"
#include "cli/target.h"
#include "detector/experiment/console.h"
#include "detector/experiment/hunt.h"

static const struct usage usage = {
	"stackshift bisect --repo PATH --good REV --bad REV --build COMMAND --run COMMAND [OPTION...]",
	"Finds the commit that made something worse, on a noisy machine too. It confirms that the two\n"
	"ends differ, measures more where it is unsure, and compares the culprit with its parent. All\n"
	"happens in scratch work trees. A commit is skipped if its build fails or its run exits with\n"
	"125. After an interrupt or an error, the same command goes on from there.\n"
	"Exits 0 if it found the commit, and 3 if not.\n",
	"  stackshift bisect --repo . --good v41 --bad v42 --build 'make -j8' --run ./bench\n"
	"  stackshift bisect --repo . --good v41 --bad v42 --build make --run ./bench --metric memory\n"
	"  sudo stackshift bisect --data data --finding 9f3c41d2 --build make --run ./bench\n",
};

struct options {
	struct hunt_options hunt;
	const char *finding_id;
	struct target target;
	struct experiment experiment;

	struct answer finding;
	const char *usual_metric;
	bool has_findings_function;
};

static void options_clear(struct options *options)
{
	experiment_clear(&options->experiment);
	answer_clear(&options->finding);
	target_clear(&options->target);
}

#define FIELD(name) offsetof(struct options, name)
static const struct setting settings[] = {
	{ "good", parse_text, FIELD(hunt.good), NULL, "a revision from before the change", "REV" },
	{ "bad", parse_text, FIELD(hunt.bad), NULL, "one that has it", "REV" },
	{ "skip", parse_list, FIELD(hunt.skipped), NULL, "do not try this commit; repeatable",
	  "REV" },
	{ "finding", parse_text, FIELD(finding_id), NULL,
	  "take range, function and suspects from this one, and record the culprit on it", "ID" },
	{},
};

/* A finding is about CPU time, so nothing else may convict a commit of it unless the user says so.
 */
static void adopt_metric(struct options *options, const json_t *finding)
{
	struct metric_options *metrics = &options->experiment.lab_options.metrics;
	const char *function = json_get_text(finding, "function");

	if (!metrics->judged.count) {
		options->has_findings_function = function && !metrics->function &&
						 !json_has_text(finding, "pattern", "slowdown");
		options->usual_metric = metrics->function || options->has_findings_function ?
						"function" :
						"cpu";
		metrics->judged = (struct string_list){ &options->usual_metric, 1 };
	}
	LIST_EACH(name, &metrics->judged)
		if (!strcmp(*name, "function") && !metrics->function)
			metrics->function = function;
}

/* What the command line says comes first. */
static void adopt_finding(struct options *options, const json_t *finding)
{
	struct workshop_options *workshop = &options->experiment.workshop_options;
	const json_t *range = json_object_get(finding, "range");

	workshop->repo = workshop->repo ?: json_get_text(range, "repo");
	options->hunt.good = options->hunt.good ?: json_get_text(range, "good");
	options->hunt.bad = options->hunt.bad ?: json_get_text(range, "bad");
	options->hunt.suspects = json_object_get(finding, "suspects");
	adopt_metric(options, finding);
}

static int read_finding(struct options *options, struct error *error)
{
	AUTO_CLEAR(parameters) struct parameters parameters = {};

	parameters_add(&parameters, "id", options->finding_id);

	int err = target_ask(&options->target, &explain_question, &parameters, &options->finding,
			     error);
	if (err)
		return err;
	if (!json_has_text(options->finding.json, "kind", "regression"))
		return error_set(error, -EINVAL, "finding %s is no regression",
				 options->finding_id);
	adopt_finding(options, options->finding.json);
	return 0;
}

static int settle_range(struct options *options, struct error *error)
{
	int err = options->finding_id ? read_finding(options, error) : 0;

	if (!options->finding_id &&
	    (options->target.collector || options->target.store_options.location))
		return error_set(error, -EINVAL, "--data and --collector go with --finding");
	options->hunt.fleet = options->experiment.fleet;
	if (err ||
	    (options->experiment.workshop_options.repo && options->hunt.good && options->hunt.bad))
		return err;
	return error_set(
		error, -EINVAL, "%s",
		options->finding_id ?
			"the finding has no range of commits; give --repo, --good and --bad" :
			"--repo, --good and --bad are required, unless --finding gives them");
}

/* A function that only the finding asked for is given up where nothing can be sampled. */
static int run_hunt(struct options *options, struct hunt *hunt, struct error *error)
{
	struct experiment *experiment = &options->experiment;
	const struct hunt start = { &options->hunt, &experiment->workshop, &experiment->lab };

	*hunt = start;

	int err = hunt_run(hunt, error);
	if (err != -ENOTSUP || !options->has_findings_function)
		return err;
	console_warn("measuring the whole process, since %s", error->text);
	hunt_clear(hunt);
	lab_clear(&experiment->lab);
	experiment->lab_options.metrics.function = NULL;
	options->usual_metric = "cpu";
	*hunt = start;
	return lab_init(&experiment->lab, &experiment->lab_options, error) ?: hunt_run(hunt, error);
}

static int record_culprit(struct options *options, const struct hunt *hunt, json_t *result,
			  struct error *error)
{
	const json_t *culprit = json_object_get(result, "culprit");
	const json_t *metrics = json_object_get(hunt->comparison, "metrics");
	double change = json_get_measure(json_array_get(metrics, (size_t)hunt->metric), "change");
	const char *id = json_get_text(options->finding.json, "id");
	AUTO_FREE char *subject =
		xstrndup(json_get_text(culprit, "subject"),
			 strnlen(json_get_text(culprit, "subject"), LIMIT_LABEL_BYTES));
	AUTO_FREE char *change_text = xasprintf("%.6f", change);
	AUTO_CLEAR(parameters) struct parameters parameters = {};
	AUTO_CLEAR(answer) struct answer answer = {};

	parameters_add(&parameters, "id", id);
	parameters_add(&parameters, "commit", json_get_text(culprit, "commit"));
	parameters_add(&parameters, "subject", subject);
	parameters_add(&parameters, "metric", json_get_text(result, "metric"));
	parameters_add(&parameters, "change", isfinite(change) ? change_text : NULL);
	parameters_add(&parameters, "by", getenv("SUDO_USER") ?: getenv("USER"));

	int err = target_ask(&options->target, &confirm_question, &parameters, &answer, error);
	if (err)
		return error_wrap(error, err, "the commit is not recorded on the finding");
	json_object_set_new(result, "finding", json_text(id));
	return 0;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	AUTO_CLEAR(options) struct options options = {};
	struct experiment *experiment = &options.experiment;
	const struct setting_group groups[] = { { settings, &options },
						EXPERIMENT_GROUPS(experiment),
						TARGET_GROUPS(&options.target),
						{} };
	AUTO_CLEAR(hunt) struct hunt hunt = {};
	int err = command_parse(&usage, groups, 0, 0, argc, argv, line, error);

	err = err ?: settle_range(&options, error);
	err = err ?: experiment_open(experiment, line, error);
	err = err ?: run_hunt(&options, &hunt, error);
	if (err)
		return experiment_fail(experiment, err);

	/* Hours may have gone into the result, so it is reported even if it cannot be recorded. */
	AUTO(json) json_t *result = hunt_to_json(&hunt);
	if (options.finding_id && hunt.verdict == HUNT_FOUND)
		err = record_culprit(&options, &hunt, result, error);
	err = experiment_report(experiment, "bisect", result, &hunt.duel, error) ?: err;
	return err ?: hunt.verdict == HUNT_FOUND ? EXIT_OK : EXIT_INCONCLUSIVE;
}

COMMAND("bisect", GROUP_BEFORE_PRODUCTION, "find the commit behind a regression by measuring", run);
