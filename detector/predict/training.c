#include "detector/predict/training.h"

#include <math.h>

#include "base/log.h"
#include "base/parallel.h"
#include "detector/predict/assessment.h"
#include "detector/predict/limits.h"
#include "detector/predict/report.h"

#define ROWS_PER_JOB 512
#define MAX_THREADS 256
/* The context of the models that read words, where no sweep chooses it. */
#define USUAL_CONTEXT_LINES 3
/* Keeps every row in the draw, however old. */
#define LEAST_ROW_WEIGHT 1e-6

static int parse_kinds(const char *text, void *field, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(text);
	uint32_t kinds = 0;

	for (char *rest = copy, *name; (name = strsep(&rest, ", "));) {
		if (*name && model_kind_of(name) == MODEL_COUNT)
			return error_set(error, -EINVAL,
					 "'%.60s' is not bow, opaque, size, structure or syntax",
					 name);
		kinds |= *name ? 1u << model_kind_of(name) : 0;
	}
	*(uint32_t *)field = kinds;
	return 0;
}

#define FIELD(name) offsetof(struct training_options, name)
const struct setting training_settings[] = {
	{ "models", parse_kinds, FIELD(kinds), "bow,opaque,structure,syntax",
	  "which to train, beside size", "LIST" },
	{ "split-at", parse_split, FIELD(parts.test), "0.8",
	  "where test rows begin: a time, or the fraction before them", "WHEN" },
	{ "validate-at", parse_split, FIELD(parts.validation), "0.75",
	  "where validation rows begin, among those before the test rows", "WHEN" },
	{ "recall", parse_fraction, FIELD(recall), "0.95",
	  "the share of regressions that the filter is to keep" },
	{ "context", parse_count, FIELD(context_lines), NULL,
	  "lines of context, from 1 to 7; the best of them if not given" },
	{ "half-life", parse_seconds, FIELD(half_life_s), NULL,
	  "a row that is this much older counts half as much, such as 90d" },
	{ "trees", parse_count, FIELD(trees), "100", "in each random forest" },
	{ "seed", parse_count, FIELD(seed), "1", "the same data and seed give the same model" },
	{ "threads", parse_count, FIELD(threads), NULL, "one for each CPU if not given" },
	{},
};

struct training {
	const struct training_options *options;
	struct model_set *set;
	struct corpus corpus;
	struct parts parts;
	struct lesson lesson;
	float *weights;
	unsigned context_lines;
	struct assessment assessment;
	json_t *sweep;
};

/* What one lesson gave. */
struct attempt {
	struct model model; /* of one generation */
	float *scores;	    /* of the validation part */
	double merit;
};

static void training_clear(struct training *training)
{
	corpus_clear(&training->corpus);
	parts_clear(&training->parts);
	assessment_clear(&training->assessment);
	json_decref(training->sweep);
	free(training->weights);
}

static void attempt_clear(struct attempt *attempt)
{
	model_clear(&attempt->model);
	free(attempt->scores);
	*attempt = (struct attempt){};
}

struct scoring {
	const struct model *model;
	const struct part *part;
	float *scores;
};

static void score_rows(void *context, size_t job, unsigned worker)
{
	const struct scoring *scoring = context;
	size_t start = job * ROWS_PER_JOB;

	model_score(scoring->model, scoring->part->items + start,
		    MIN(scoring->part->count - start, ROWS_PER_JOB), scoring->scores + start);
}

/* For the caller to free. */
static float *score_part(const struct training *training, const struct model *model,
			 enum part_name name)
{
	const struct part *part = &training->parts.parts[name];
	struct scoring scoring = { model, part, xcalloc(part->count, sizeof(float)) };

	parallel_run((part->count + ROWS_PER_JOB - 1) / ROWS_PER_JOB, training->lesson.threads,
		     score_rows, &scoring);
	return scoring.scores;
}

static int attempt_fit(const struct training *training, enum model_kind kind,
		       unsigned context_lines, struct attempt *out, struct error *error)
{
	const struct model_recipe *recipe = &model_recipes[kind];
	struct lesson lesson = training->lesson;
	void *state = NULL;

	lesson.sources = recipe->sources | (recipe->reads_words ? SOURCES_WORDS(context_lines) : 0);

	int err = recipe->learner->fit(&lesson, &state, error);
	if (err)
		return err;
	out->model.kind = kind;
	*LIST_ADD(&out->model.generations) = (struct generation){ state, 1 };
	out->scores = score_part(training, &out->model, VALIDATION);
	out->merit = assessment_merit(&training->assessment, out->scores);
	return 0;
}

/* Leaves the bag of words with the context that does best on the validation part. */
static int sweep_context(struct training *training, struct attempt *best, struct error *error)
{
	for (unsigned lines = 1; lines <= MAX_CONTEXT_LINES; lines++) {
		AUTO_CLEAR(attempt) struct attempt attempt = {};
		int err = attempt_fit(training, MODEL_BOW, lines, &attempt, error);

		if (err)
			return err;

		AUTO_FREE float *scores = score_part(training, &attempt.model, TEST);
		json_array_append_new(training->sweep,
				      assessment_of_context(&training->assessment, lines,
							    attempt.merit, scores));
		if (lines > 1 && attempt.merit <= best->merit)
			continue;
		attempt_clear(best);
		*best = attempt;
		attempt = (struct attempt){};
		training->context_lines = lines;
	}
	return 0;
}

/* The validation part says how much of the earlier model still holds. Ties go to even shares. */
static float choose_new_weight(const struct training *training, const struct model *earlier,
			       const struct attempt *attempt)
{
	static const float choices[] = { 0.5f, 0.75f, 0.25f, 0.9f, 0.1f, 0.99f, 0.01f };
	size_t count = training->parts.parts[VALIDATION].count, best = 0;
	AUTO_FREE float *old = score_part(training, earlier, VALIDATION);
	AUTO_FREE float *blend = xcalloc(count, sizeof(*blend));
	double merits[ARRAY_SIZE(choices)];

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		for (size_t row = 0; row < count; row++)
			blend[row] = (1 - choices[i]) * old[row] +
				     choices[i] * attempt->scores[row];
		merits[i] = assessment_merit(&training->assessment, blend);
		best = merits[i] > merits[best] ? i : best;
	}
	return choices[best];
}

/* Makes the earlier generations weigh `share` together, with room for one more. */
static void make_room(struct model *model, float share)
{
	struct generation *items = model->generations.items, *least = items;
	float total = 0;

	if (model->generations.count == LIMIT_GENERATIONS) {
		LIST_EACH(generation, &model->generations)
			least = generation->weight < least->weight ? generation : least;
		model_recipes[model->kind].learner->free(least->state);
		memmove(least, least + 1,
			(size_t)(items + --model->generations.count - least) * sizeof(*least));
	}
	LIST_EACH(generation, &model->generations)
		total += generation->weight;
	LIST_EACH(generation, &model->generations)
		generation->weight = total ? generation->weight / total * share : 0;
}

static void adopt(struct training *training, struct attempt *attempt)
{
	enum model_kind kind = attempt->model.kind;
	struct model *model = &training->set->models[kind];
	struct generation fresh =
		attempt->model.generations.items[--attempt->model.generations.count];

	if (kind == MODEL_SIZE)
		model_clear(model);
	model->kind = kind;
	if (model->generations.count) {
		fresh.weight = choose_new_weight(training, model, attempt);
		make_room(model, 1 - fresh.weight);
		free(attempt->scores);
		attempt->scores = NULL;
	}
	*LIST_ADD(&model->generations) = fresh;
	model->needs_production |= training->corpus.has_production &&
				   model_recipes[kind].sources & 1u << SOURCE_PRODUCTION;
	attempt->scores = attempt->scores ?: score_part(training, model, VALIDATION);

	AUTO_FREE float *test_scores = score_part(training, model, TEST);
	assessment_add(&training->assessment, model, attempt->scores, test_scores);
}

static bool is_wanted(const struct training *training, enum model_kind kind)
{
	uint32_t kinds = training->options->kinds | 1u << MODEL_SIZE;

	/* Without production's numbers, structure and syntax are the same model. */
	if (kind == MODEL_SYNTAX && kinds & 1u << MODEL_STRUCTURE &&
	    !training->corpus.has_production && !training->set->models[kind].generations.count)
		return false;
	return kinds >> kind & 1;
}

static int train_kind(struct training *training, enum model_kind kind, struct error *error)
{
	AUTO_CLEAR(attempt) struct attempt attempt = {};
	int err;

	if (!is_wanted(training, kind)) {
		model_clear(&training->set->models[kind]);
		return 0;
	}
	if (kind != MODEL_SIZE)
		log_info("training %s", model_recipes[kind].name);
	if (kind == MODEL_BOW && !training->options->context_lines)
		err = sweep_context(training, &attempt, error);
	else
		err = attempt_fit(training, kind, training->context_lines, &attempt, error);
	if (!err)
		adopt(training, &attempt);
	return err;
}

/* Unless one is given, only continued training has one: half of the time that its rows span. */
static int64_t half_life_of(const struct training *training)
{
	const struct part *train = &training->parts.parts[TRAIN];

	if (training->options->half_life_s || !training->assessment.is_continued || !train->count)
		return training->options->half_life_s;
	return (train->items[train->count - 1].time - train->items[0].time) / 2;
}

static void weigh_rows(struct training *training)
{
	const struct part *train = &training->parts.parts[TRAIN];
	double half_life = (double)half_life_of(training);

	training->lesson.weights = training->weights = xcalloc(train->count, sizeof(float));
	for (size_t i = 0; i < train->count; i++) {
		double age = (double)(train->items[train->count - 1].time - train->items[i].time);

		training->weights[i] =
			half_life ? (float)fmax(exp2(-age / half_life), LEAST_ROW_WEIGHT) : 1;
	}
}

static int check_options(const struct training_options *options, struct error *error)
{
	if (options->context_lines > MAX_CONTEXT_LINES)
		return error_set(error, -EINVAL, "--context must be from 1 to %d",
				 MAX_CONTEXT_LINES);
	if (!options->trees || options->trees > LIMIT_TREES)
		return error_set(error, -EINVAL, "--trees must be from 1 to %u", LIMIT_TREES);
	if (!options->recall)
		return error_set(error, -EINVAL, "--recall must be above 0");
	if (options->parts.test.is_time && options->parts.validation.is_time &&
	    options->parts.validation.time >= options->parts.test.time)
		return error_set(error, -EINVAL, "--validate-at must be before --split-at");
	return 0;
}

static int read_data(struct training *training, const struct string_list *paths,
		     struct error *error)
{
	const struct part *parts = training->parts.parts;

	LIST_EACH(path, paths) {
		int err = corpus_read(&training->corpus, *path, error);

		if (err)
			return err;
	}
	corpus_finish(&training->corpus);
	training->parts = parts_divide(&training->corpus, &training->options->parts,
				       &training->set->learned);
	log_info("%zu rows: %zu to train on, %zu to validate and %zu to test",
		 training->corpus.rows.count, parts[TRAIN].count, parts[VALIDATION].count,
		 parts[TEST].count);
	if (training->assessment.is_continued && !parts[VALIDATION].count && !parts[TEST].count)
		return error_set(
			error, -ENODATA,
			"too few releases are new to the earlier model to measure a continued "
			"one; keep using it until there are more");
	return 0;
}

int training_run(const struct string_list *paths, const struct training_options *options,
		 struct model_set *set, json_t **report, struct error *error)
{
	unsigned threads = (unsigned)MIN(options->threads ?: parallel_cpu_count(), MAX_THREADS);
	AUTO_CLEAR(training)
	struct training training = {
		.options = options,
		.set = set,
		.corpus = { &set->names, threads,
			    options->kinds & (1u << MODEL_SYNTAX | 1u << MODEL_STRUCTURE) },
		.lesson = { &training.parts.parts[TRAIN], .names = &set->names,
			    .seed = options->seed, .trees = (unsigned)options->trees,
			    .threads = threads },
		.context_lines = (unsigned)options->context_lines ?: USUAL_CONTEXT_LINES,
		.assessment = { &training.parts, &set->names, options->recall, options->seed,
				threads, set->models[MODEL_SIZE].generations.count },
		.sweep = json_array(),
	};

	int err = check_options(options, error) ?: read_data(&training, paths, error);
	if (err)
		return err;
	weigh_rows(&training);
	set->reads_sources = training.corpus.has_sources;
	for (enum model_kind kind = 0; !err && kind < MODEL_COUNT; kind++)
		err = train_kind(&training, kind, error);
	if (err)
		return err;
	*report = report_new(&training.assessment, set);
	return json_object_update_new(
		*report,
		json_pack("{sI si sO sb so}", "seed", (json_int_t)options->seed, "context",
			  training.context_lines, "context_sweep", training.sweep, "continued",
			  training.assessment.is_continued, "half_life_seconds",
			  half_life_of(&training) ? json_integer(half_life_of(&training)) :
						    json_null()));
}
