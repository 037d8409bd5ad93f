/* The random forest and the boosted trees. Both give the two classes the same weight in all. */
#include <math.h>

#include "base/parallel.h"
#include "base/rng.h"
#include "detector/predict/learner.h"
#include "detector/predict/xgboost.h"

/* Drawn from each class for one tree. It makes a tree's cost the same for any large data set. */
#define MAX_DRAWS 4000
#define BOOSTING_ROUNDS 100
#define EXPLAINED_COLUMNS 15

/*
 * One tree on squared error with no shrinkage has the classes' shares in its leaves and splits by
 * Gini impurity. An absent term goes where zero would. xgboost draws the columns for a whole level
 * and makes a leaf of a node that none of them splits, so it needs more than the usual square root.
 */
static const struct xgboost_parameter forest_parameters[] = {
	{ "objective", "reg:squarederror" },
	{ "eta", "1" },
	{ "lambda", "0" },
	{ "tree_method", "exact" },
	{ "default_direction", "left" },
	{ "colsample_bylevel", "0.15" },
	{ "max_depth", "24" },
	{ "min_child_weight", "1" },
	{ "gamma", "0.001" }, /* so that rounding cannot split a node of one class */
	{},
};

/* Shallow and slow, since the few terms are mostly noise. */
static const struct xgboost_parameter boosting_parameters[] = {
	{ "objective", "binary:logistic" },
	{ "eta", "0.05" },
	{ "tree_method", "hist" },
	{ "max_depth", "4" },
	{ "min_child_weight", "5" },
	{ "subsample", "0.8" },
	{},
};

struct tree_model {
	struct vocabulary vocabulary;
	struct trees trees;
	double *gains; /* by column; NULL once it has been in a file */
};

/* One class of the training part, to draw from in proportion to weight. */
struct urn {
	LIST(uint32_t) rows;
	LIST(double) weight_to; /* added up to each row, inclusive */
	double weight;
};

struct outcome {
	struct grown grown;
	int err;
	struct error error;
};

struct nursery {
	const struct lesson *lesson;
	struct tree_model *model;
	struct urn urns[2]; /* by is_regression */
	struct outcome *outcomes;
	size_t outcome_count;
};

static void tree_model_free(void *state)
{
	struct tree_model *model = state;

	vocabulary_clear(&model->vocabulary);
	trees_clear(&model->trees);
	free(model->gains);
	free(model);
}

static void nursery_clear(struct nursery *nursery)
{
	for (size_t i = 0; i < ARRAY_SIZE(nursery->urns); i++) {
		free(nursery->urns[i].rows.items);
		free(nursery->urns[i].weight_to.items);
	}
	for (size_t i = 0; i < nursery->outcome_count; i++)
		grown_clear(&nursery->outcomes[i].grown);
	free(nursery->outcomes);
	if (nursery->model)
		tree_model_free(nursery->model);
}

static uint32_t urn_draw(const struct urn *urn, struct rng *rng)
{
	double point = rng_uniform(rng) * urn->weight;
	size_t low = 0, high = urn->rows.count - 1;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (urn->weight_to.items[middle] <= point)
			low = middle + 1;
		else
			high = middle;
	}
	return urn->rows.items[low];
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* A bootstrap sample that weighs `total` in all. */
static void add_sample(const struct nursery *nursery, const struct urn *urn, double total,
		       struct rng *rng, struct matrix *matrix)
{
	size_t draws = MIN(urn->rows.count, MAX_DRAWS);
	AUTO_FREE uint32_t *rows = xcalloc(draws, sizeof(*rows));

	for (size_t i = 0; i < draws; i++)
		rows[i] = urn_draw(urn, rng);
	mem_sort(rows, draws, sizeof(*rows), compare_rows);
	for (size_t i = 0, next = 0; i < draws; i = next) {
		while (next < draws && rows[next] == rows[i])
			next++;
		matrix_add(matrix, &nursery->model->vocabulary,
			   &nursery->lesson->train->items[rows[i]],
			   total * (double)(next - i) / (double)draws);
	}
}

/* Where no row has any term, there is nothing to split on. */
static void grow(const struct matrix *matrix, const struct growth *growth, struct outcome *outcome)
{
	if (matrix->cells.values.count)
		outcome->err = xgboost_grow(matrix, growth, &outcome->grown, &outcome->error);
}

static void grow_forest_tree(void *context, size_t tree, unsigned worker)
{
	const struct nursery *nursery = context;
	struct rng rng = { rng_next(&(struct rng){ nursery->lesson->seed }) ^
			   rng_next(&(struct rng){ ~tree }) };
	size_t larger = MAX(nursery->urns[false].rows.count, nursery->urns[true].rows.count);
	AUTO_CLEAR(matrix) struct matrix matrix = {};

	for (size_t i = 0; i < ARRAY_SIZE(nursery->urns); i++)
		add_sample(nursery, &nursery->urns[i], (double)MIN(larger, MAX_DRAWS), &rng,
			   &matrix);
	grow(&matrix,
	     &(struct growth){ forest_parameters, 1, vocabulary_width(&nursery->model->vocabulary),
			       (uint32_t)rng_below(&rng, INT32_MAX) },
	     &nursery->outcomes[tree]);
}

static void grow_boosted_trees(void *context, size_t job, unsigned worker)
{
	const struct nursery *nursery = context;
	const struct lesson *lesson = nursery->lesson;
	double class_weight = (double)lesson->train->count / 2;
	AUTO_CLEAR(matrix) struct matrix matrix = {};

	for (size_t i = 0; i < lesson->train->count; i++) {
		const struct example *example = &lesson->train->items[i];

		matrix_add(&matrix, &nursery->model->vocabulary, example,
			   class_weight * lesson->weights[i] /
				   nursery->urns[example->is_regression].weight);
	}
	grow(&matrix,
	     &(struct growth){ boosting_parameters, BOOSTING_ROUNDS,
			       vocabulary_width(&nursery->model->vocabulary),
			       (uint32_t)rng_below(&(struct rng){ lesson->seed }, INT32_MAX) },
	     &nursery->outcomes[job]);
}

static void fill_urns(struct nursery *nursery)
{
	const struct lesson *lesson = nursery->lesson;

	for (uint32_t i = 0; i < lesson->train->count; i++) {
		struct urn *urn = &nursery->urns[lesson->train->items[i].is_regression];

		*LIST_ADD(&urn->rows) = i;
		*LIST_ADD(&urn->weight_to) = urn->weight += lesson->weights[i];
	}
}

/* With only one class it grows no trees, and every score is one half. */
static int fit(const struct lesson *lesson, size_t jobs, void (*run)(void *, size_t, unsigned),
	       void **state, struct error *error)
{
	struct tree_model *model = xcalloc(1, sizeof(*model));
	AUTO_CLEAR(nursery)
	struct nursery nursery = { lesson, model, .outcomes = xcalloc(jobs, sizeof(struct outcome)),
				   .outcome_count = jobs };

	model->vocabulary = vocabulary_learn(lesson->train, lesson->sources, lesson->names);
	model->gains = xcalloc(vocabulary_width(&model->vocabulary), sizeof(*model->gains));
	fill_urns(&nursery);
	if (nursery.urns[false].weight > 0 && nursery.urns[true].weight > 0)
		parallel_run(jobs, lesson->threads, run, &nursery);
	for (const struct outcome *done = nursery.outcomes; done < nursery.outcomes + jobs;
	     done++) {
		if (done->err)
			return error_set(error, done->err, "%s", done->error.text);
		trees_append(&model->trees, &done->grown.trees);
		LIST_EACH(split, &done->grown.gains)
			model->gains[split->column] += split->gain;
	}
	*state = MOVE(nursery.model);
	return 0;
}

static int forest_fit(const struct lesson *lesson, void **state, struct error *error)
{
	return xgboost_load(error) ?: fit(lesson, lesson->trees, grow_forest_tree, state, error);
}

static int boosting_fit(const struct lesson *lesson, void **state, struct error *error)
{
	return xgboost_load(error) ?: fit(lesson, 1, grow_boosted_trees, state, error);
}

static void sum_leaves(const struct tree_model *model, const struct example *examples, size_t count,
		       float *out)
{
	uint32_t width = vocabulary_width(&model->vocabulary);
	AUTO_FREE float *row = xcalloc(width, sizeof(*row));
	AUTO_CLEAR(sparse_rows) struct sparse_rows cells = {};

	for (uint32_t column = 0; column < width; column++)
		row[column] = NAN;
	for (size_t i = 0; i < count; i++) {
		cells.columns.count = cells.values.count = 0;
		vocabulary_encode(&model->vocabulary, &examples[i], &cells);
		for (size_t at = 0; at < cells.columns.count; at++)
			row[cells.columns.items[at]] = cells.values.items[at];
		out[i] = (float)trees_sum(&model->trees, row);
		LIST_EACH(column, &cells.columns)
			row[*column] = NAN;
	}
}

static void forest_score(const void *state, const struct example *examples, size_t count,
			 float *out)
{
	const struct tree_model *model = state;
	float trees = (float)MAX(model->trees.roots.count, 1);

	sum_leaves(model, examples, count, out);
	for (size_t i = 0; i < count; i++)
		out[i] = fminf(fmaxf(0.5f + out[i] / trees, 0), 1);
}

static void boosting_score(const void *state, const struct example *examples, size_t count,
			   float *out)
{
	sum_leaves(state, examples, count, out);
	for (size_t i = 0; i < count; i++)
		out[i] = 1 / (1 + expf(-out[i]));
}

static json_t *tree_model_explain(const void *state, const struct strtab *names)
{
	const struct tree_model *model = state;
	uint32_t width = model->gains ? vocabulary_width(&model->vocabulary) : 0;
	AUTO_FREE double *gains = xcalloc(width + 1, sizeof(*gains));
	json_t *columns = json_array();
	double total = 0;

	for (uint32_t column = 0; column < width; column++)
		total += gains[column] = model->gains[column];
	while (json_array_size(columns) < EXPLAINED_COLUMNS) {
		uint32_t best = 0;

		for (uint32_t column = 1; column < width; column++)
			best = gains[column] > gains[best] ? column : best;
		if (gains[best] <= 0)
			break;
		json_array_append_new(columns, json_pack("{so sf}", "name",
							 json_text(vocabulary_column_name(
								 &model->vocabulary, best, names)),
							 "importance", gains[best] / total));
		gains[best] = 0;
	}
	return columns;
}

static void tree_model_write(const void *state, const struct strtab *names, struct buf *out)
{
	const struct tree_model *model = state;

	vocabulary_write(&model->vocabulary, names, out);
	trees_write(&model->trees, out);
}

static void *tree_model_read(struct cursor *in, struct strtab *names)
{
	struct tree_model *model = xcalloc(1, sizeof(*model));

	model->vocabulary = vocabulary_read(in, names);
	model->trees = trees_read(in, vocabulary_width(&model->vocabulary));
	return model;
}

const struct learner forest_learner = { forest_fit,	  forest_score,	   tree_model_explain,
					tree_model_write, tree_model_read, tree_model_free };
const struct learner boosting_learner = { boosting_fit,	    boosting_score,  tree_model_explain,
					  tree_model_write, tree_model_read, tree_model_free };
