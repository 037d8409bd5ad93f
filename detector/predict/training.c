#include "detector/predict/training.h"

#include <math.h>

#include "base/log.h"
#include "base/parallel.h"
#include "detector/predict/assessment.h"
#include "detector/predict/report.h"

#define ROWS_PER_JOB 512
#define MAX_THREADS 256
/* The context of the models that read words, where no sweep chooses it. */
#define USUAL_CONTEXT_LINES 3
/* Keeps every row in the draw, however old. */
#define LEAST_ROW_WEIGHT 1e-6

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

static void adopt(struct training *training, struct attempt *attempt)
{
	enum model_kind kind = attempt->model.kind;
	struct model *model = &training->set->models[kind];
	float weight = 1;

	/* Size has learned nothing that would be worth keeping. */
	if (kind == MODEL_SIZE)
		model_clear(model);
	if (model->generations.count) {
		weight = choose_new_weight(training, model, attempt);
		free(MOVE(attempt->scores));
	}
	model_take_in(model, &attempt->model, weight);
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

static int fail_without_rows(const struct parts *parts, struct error *error)
{
	AUTO_CLEAR(buf) struct buf reasons = {};

	for (enum omission omission = 0; omission < OMISSION_COUNT; omission++)
		if (parts->omitted[omission])
			buf_printf(&reasons, "%s%zu %s",
				   reasons.size ? ", " : "; left out: ", parts->omitted[omission],
				   omission_name(omission));
	return error_set(error, -ENODATA, "the data set has no usable row%s", buf_text(&reasons));
}

static int check_parts(const struct training *training, struct error *error)
{
	const struct parts_request *request = &training->options->parts;
	const struct part *parts = training->parts.parts;

	if (!parts[TRAIN].count && !parts[VALIDATION].count && !parts[TEST].count)
		return fail_without_rows(&training->parts, error);
	/* A nightly job must not swap a model that works for one that cannot be measured. */
	if (training->assessment.is_continued &&
	    !assessment_has_enough_rows(&training->assessment) &&
	    model_set_choose(training->set, true)->standing >= STANDING_NO_BETTER)
		return error_set(
			error, -ENODATA,
			"after the rows that the earlier model learned from, there are only %zu "
			"regressions to validate and %zu to test a continued one; keep using it, "
			"or give more rows",
			parts[VALIDATION].regressions, parts[TEST].regressions);
	for (enum part_name name = TRAIN; name < PART_COUNT; name++)
		if (!parts[name].count && (request->test.is_time || request->validation.is_time))
			return error_set(
				error, -EINVAL,
				"--split-at and --validate-at leave the %s part without rows",
				part_name(name));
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
	return check_parts(training, error);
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

	int err = training_options_check(options, error) ?: read_data(&training, paths, error);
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
