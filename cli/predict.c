#include "api/questions.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/prediction_text.h"
#include "cli/repo_options.h"
#include "cli/target.h"
#include "detector/dataset/download.h"
#include "detector/predict/model_file.h"
#include "detector/predict/prediction.h"

/* As long as the side of a tuple that gcpu_before is measured on. */
#define RECENT "7d"

struct options {
	struct repo_options repo;
	struct target target;
	const char *model, *use, *service, *team, *tenure;
	struct string_list ignored;
	double recall;
	bool json, markdown;
};

#define FIELD(name) offsetof(struct options, name)
static const struct setting settings[] = {
	{ "model", parse_text, FIELD(model), NULL, "what `stackshift train` wrote", "FILE",
	  .required = true },
	{ "use", parse_text, FIELD(use), NULL,
	  "one of the file's models, such as bow; the best if not given", "NAME" },
	{ "recall", parse_fraction, FIELD(recall), NULL,
	  "act as a filter: flag all that must be tested to find this share of regressions" },
	{ "ignore", parse_list, FIELD(ignored), NULL,
	  "a file, folder or wildcard that cannot cost CPU, such as docs", "PATTERN" },
	{ "service", parse_text, FIELD(service), NULL, "take GCPU from this service only", "NAME" },
	{ "team", parse_text, FIELD(team), NULL, "the author's, as in the data set", "NAME" },
	{ "tenure", parse_text, FIELD(tenure), NULL, "the author's, as in the data set", "VALUE" },
	{ "json", parse_flag, FIELD(json), NULL, "print JSON" },
	{ "markdown", parse_flag, FIELD(markdown), NULL, "print a comment for a pull request" },
	{},
};

static const struct usage usage = {
	"stackshift predict --model FILE [--repo PATH] [OLD [NEW]] [OPTION...]",
	"Gives each function that differs between two revisions a risk of being a CPU regression,\n"
	"and says for each flagged one which added calls or imports it is flagged for. Without NEW\n"
	"the work tree is compared with OLD, or with HEAD. OLD...NEW starts where NEW branched off.\n"
	"With --data or --collector it also knows what each function costs in production.\n"
	"Exits with 1 if a function is flagged, and with 3 if the model is not known to beat chance,\n"
	"or if a filter meets changes that it cannot judge.\n",
	"  stackshift predict --model risk.model\n"
	"  stackshift predict --model risk.model --data data v1.4.0 v1.5.0 --json\n"
	"  stackshift predict --model risk.model origin/main...HEAD --markdown\n"
	"  stackshift predict --model risk.model origin/main...HEAD --recall 95% || run-load-test\n",
};

static void options_clear(struct options *options)
{
	target_clear(&options->target);
}

/* Full hashes; new is "" for the work tree. */
struct revisions {
	char old[COMMIT_TEXT_SIZE], new[COMMIT_TEXT_SIZE];
};

/* OLD..NEW or OLD...NEW, in which a missing end is HEAD. */
static int resolve_range(struct repo *repo, const char *range, struct revisions *out,
			 struct error *error)
{
	const char *dots = strstr(range, "..");
	bool is_from_fork = dots[2] == '.';
	const char *new = dots[2 + is_from_fork] ? dots + 2 + is_from_fork : "HEAD";
	AUTO_FREE char *old = dots > range ? xstrndup(range, (size_t)(dots - range)) :
					     xstrdup("HEAD");

	return repo_resolve(repo, new, out->new, error) ?:
		       is_from_fork ? repo_merge_base(repo, old, out->new, out->old, error) :
				      repo_resolve(repo, old, out->old, error);
}

static int find_changes(struct repo *repo, const struct string_list *arguments,
			struct revisions *revisions, struct change_set *out, struct error *error)
{
	const char *first = arguments->count ? arguments->items[0] : "HEAD";
	int err = arguments->count == 1 && strstr(first, "..") ?
			  resolve_range(repo, first, revisions, error) :
			  repo_resolve(repo, first, revisions->old, error);

	if (!err && arguments->count == 2)
		err = repo_resolve(repo, arguments->items[1], revisions->new, error);
	if (err)
		return err;
	return *revisions->new ? changes_between(repo, revisions->old, revisions->new, out, error) :
				 changes_to_work_tree(repo, revisions->old, out, error);
}

static void drop_ignored(const struct string_list *patterns, struct change_set *changes)
{
	size_t kept = 0;

	LIST_EACH(change, &changes->functions)
		if (!path_matches_any(patterns, function_change_subject(change)->path))
			changes->functions.items[kept++] = *change;
	changes->functions.count = kept;
	kept = 0;
	LIST_EACH(change, &changes->outside)
		if (!path_matches_any(patterns, change->path))
			changes->outside.items[kept++] = *change;
	changes->outside.count = kept;
}

static int ask_top(struct options *options, const char *from, json_t **out, struct error *error)
{
	AUTO_CLEAR(parameters) struct parameters parameters = {};
	AUTO_CLEAR(answer) struct answer answer = {};

	parameters_add(&parameters, "limit", "0");
	parameters_add(&parameters, "service", options->service);
	parameters_add(&parameters, "from", from);

	int err = target_ask(&options->target, &top_question, &parameters, &answer, error);
	if (!err && json_array_size(answer.json))
		*out = MOVE(answer.json);
	return err;
}

/* Leaves *out NULL if there is nowhere to ask. */
static int read_production(struct options *options, struct production **out, struct error *error)
{
	AUTO(json) json_t *top = NULL;

	if (!store_name(&options->target.store_options) && !options->target.collector)
		return options->service ? error_set(error, -EINVAL,
						    "--service goes with --data or --collector") :
					  0;

	int err = ask_top(options, RECENT, &top, error);
	if (!err && !top) {
		log_info("taking GCPU from all stored time instead of the last " RECENT);
		err = ask_top(options, NULL, &top, error);
	}
	if (!err && !top)
		return error_set(error, -ENOENT, "there are no samples to take GCPU from");
	if (!err)
		*out = production_new(top);
	return err;
}

static int choose_model(const struct options *options, struct judge *judge, struct error *error)
{
	const struct model *best = model_set_choose(judge->set, true);
	enum model_kind kind = options->use ? model_kind_of(options->use) : MODEL_COUNT;

	if (options->use && (kind == MODEL_COUNT || !judge->set->models[kind].generations.count))
		return error_set(error, -ENOENT, "%s has no model named '%.60s'", options->model,
				 options->use);
	judge->model = options->use ? &judge->set->models[kind] :
				      model_set_choose(judge->set, judge->production);
	if (judge->model->needs_production && !judge->production)
		return error_set(error, -EINVAL, "%s learned from GCPU; give --data or --collector",
				 options->use);
	if (!options->use && judge->model != best)
		log_info("using %s, since %s needs --data or --collector",
			 model_recipes[judge->model->kind].name, model_recipes[best->kind].name);
	judge->recall = MAX(options->recall, 0);
	judge->threshold = judge->recall ? model_threshold_for_recall(judge->model, judge->recall) :
					   judge->model->threshold;
	return 0;
}

static int predict(struct options *options, const struct string_list *arguments, json_t **out,
		   struct error *error)
{
	AUTO_CLEAR(model_set) struct model_set set = {};
	AUTO_CLEAR(change_set) struct change_set changes = {};
	AUTO(production) struct production *production = NULL;
	AUTO(repo) struct repo *repo = NULL;
	struct revisions revisions = {};

	int err = model_set_read(options->model, &set, error);
	err = err ?: repo_options_open(&options->repo, &repo, error);
	err = err ?: find_changes(repo, arguments, &revisions, &changes, error);
	err = err ?: read_production(options, &production, error);

	struct judge judge = { &set, .production = production, .team = options->team,
			       .tenure = options->tenure,
			       .files_changed = change_set_file_count(&changes) };
	err = err ?: choose_model(options, &judge, error);
	if (err)
		return err;
	drop_ignored(&options->ignored, &changes);
	judge.parser = parser_new();
	*out = prediction_new(&judge, &changes);
	parser_free(judge.parser);
	return json_object_update_new(*out, json_pack("{ss ss?}", "old", revisions.old, "new",
						      *revisions.new ? revisions.new : NULL));
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	AUTO_CLEAR(options) struct options options = { .recall = -1 };
	const struct setting_group groups[] = { { settings, &options },
						{ repo_settings, &options.repo },
						TARGET_GROUPS(&options.target),
						{} };
	AUTO(json) json_t *prediction = NULL;

	int err = command_parse(&usage, groups, 0, 2, argc, argv, line, error);
	if (!err && options.json && options.markdown)
		return error_set(error, -EINVAL, "give either --markdown or --json, not both");
	if (!err && !options.recall)
		return error_set(error, -EINVAL, "--recall must be above 0");
	err = err ?: predict(&options, &line->arguments, &prediction, error);
	if (err)
		return err;
	if (options.json)
		command_print_json(prediction);
	else
		(options.markdown ? prediction_print_markdown : prediction_print)(prediction);
	if (json_has_text(prediction, "verdict", "inconclusive"))
		return EXIT_INCONCLUSIVE;
	return json_has_text(prediction, "verdict", "flagged") ? EXIT_REGRESSED : EXIT_OK;
}

COMMAND("predict", GROUP_BEFORE_PRODUCTION, "say which changed functions risk a regression", run);
