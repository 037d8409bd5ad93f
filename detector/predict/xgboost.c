#include "detector/predict/xgboost.h"

#include <inttypes.h>
#include <stdio.h>
#include <xgboost/c_api.h>

#include "base/json_stored.h"
#include "base/library.h"

static struct {
	LIBRARY_MEMBER(XGBGetLastError);
	LIBRARY_MEMBER(XGDMatrixCreateFromCSR);
	LIBRARY_MEMBER(XGDMatrixSetFloatInfo);
	LIBRARY_MEMBER(XGDMatrixFree);
	LIBRARY_MEMBER(XGBoosterCreate);
	LIBRARY_MEMBER(XGBoosterSetParam);
	LIBRARY_MEMBER(XGBoosterUpdateOneIter);
	LIBRARY_MEMBER(XGBoosterSaveModelToBuffer);
	LIBRARY_MEMBER(XGBoosterFree);
	void (*omp_set_num_threads)(int count);
} api;

struct session {
	DMatrixHandle data;
	BoosterHandle booster;
};

int xgboost_load(struct error *error)
{
	const struct library_symbol symbols[] = {
		LIBRARY_SYMBOL(api, XGBGetLastError),
		LIBRARY_SYMBOL(api, XGDMatrixCreateFromCSR),
		LIBRARY_SYMBOL(api, XGDMatrixSetFloatInfo),
		LIBRARY_SYMBOL(api, XGDMatrixFree),
		LIBRARY_SYMBOL(api, XGBoosterCreate),
		LIBRARY_SYMBOL(api, XGBoosterSetParam),
		LIBRARY_SYMBOL(api, XGBoosterUpdateOneIter),
		LIBRARY_SYMBOL(api, XGBoosterSaveModelToBuffer),
		LIBRARY_SYMBOL(api, XGBoosterFree),
		LIBRARY_SYMBOL(api, omp_set_num_threads),
		{},
	};

	return library_load((const char *[]){ "libxgboost.so.0", "libxgboost.so", NULL },
			    "libxgboost0", symbols, error);
}

void matrix_add(struct matrix *matrix, const struct vocabulary *vocabulary,
		const struct example *example, double weight)
{
	if (!matrix->row_ends.count)
		*LIST_ADD(&matrix->row_ends) = 0;
	vocabulary_encode(vocabulary, example, &matrix->cells);
	*LIST_ADD(&matrix->row_ends) = matrix->cells.values.count;
	*LIST_ADD(&matrix->labels) = example->is_regression;
	*LIST_ADD(&matrix->weights) = (float)weight;
}

void matrix_clear(struct matrix *matrix)
{
	sparse_rows_clear(&matrix->cells);
	free(matrix->row_ends.items);
	free(matrix->labels.items);
	free(matrix->weights.items);
}

void grown_clear(struct grown *grown)
{
	trees_clear(&grown->trees);
	free(grown->gains.items);
}

static void session_clear(struct session *session)
{
	if (session->booster)
		api.XGBoosterFree(session->booster);
	if (session->data)
		api.XGDMatrixFree(session->data);
}

/* NumPy's array interface, by which the C API takes arrays. */
static char *describe_array(const void *items, size_t count, const char *type)
{
	return xasprintf("{\"data\": [%" PRIuPTR ", true], \"shape\": [%zu], \"typestr\": \"<%s\", "
			 "\"version\": 3}",
			 (uintptr_t)items, count, type);
}

/* Like the functions of the C API, the next three return -1 on failure. */
static int pass_matrix(struct session *session, const struct matrix *matrix, uint32_t width)
{
	const struct sparse_rows *cells = &matrix->cells;
	AUTO_FREE char *ends = describe_array(matrix->row_ends.items, matrix->row_ends.count, "u8");
	AUTO_FREE char *columns = describe_array(cells->columns.items, cells->columns.count, "u4");
	AUTO_FREE char *values = describe_array(cells->values.items, cells->values.count, "f4");

	int status = api.XGDMatrixCreateFromCSR(
		ends, columns, values, width, "{\"missing\": NaN, \"nthread\": 1}", &session->data);
	status = status ?:
			  api.XGDMatrixSetFloatInfo(session->data, "label", matrix->labels.items,
						    matrix->labels.count);
	return status ?:
			api.XGDMatrixSetFloatInfo(session->data, "weight", matrix->weights.items,
						  matrix->weights.count);
}

static int set_parameters(BoosterHandle booster, const struct xgboost_parameter *parameters)
{
	int status = 0;

	for (; !status && parameters->name; parameters++)
		status = api.XGBoosterSetParam(booster, parameters->name, parameters->value);
	return status;
}

static int boost(struct session *session, const struct growth *growth)
{
	AUTO_FREE char *seed = xasprintf("%" PRIu32, growth->seed);
	const struct xgboost_parameter common[] = {
		{ "nthread", "1" }, { "verbosity", "0" },	   { "base_score", "0.5" },
		{ "seed", seed },   { "seed_per_iteration", "1" }, {},
	};
	int status = api.XGBoosterCreate(&session->data, 1, &session->booster);

	status = status ?: set_parameters(session->booster, common);
	status = status ?: set_parameters(session->booster, growth->parameters);
	for (unsigned round = 0; !status && round < growth->rounds; round++)
		status = api.XGBoosterUpdateOneIter(session->booster, (int)round, session->data);
	return status;
}

static double saved_field(const json_t *tree, const char *field, size_t node)
{
	const json_t *value = json_array_get(json_object_get(tree, field), node);

	return json_is_true(value) ? 1 : json_number_value(value);
}

/* Breadth first, which puts siblings together and leaves out what was pruned. */
static void take_tree(const json_t *tree, struct grown *out)
{
	size_t size = json_array_size(json_object_get(tree, "left_children")), queued = 1;
	AUTO_FREE size_t *queue = xcalloc(size + 1, sizeof(*queue));
	uint32_t root = (uint32_t)out->trees.nodes.count;

	*LIST_ADD(&out->trees.roots) = root;
	for (size_t i = 0; i < queued; i++) {
		struct tree_node *node = LIST_ADD(&out->trees.nodes);
		size_t at = queue[i];

		node->value = (float)saved_field(tree, "split_conditions", at);
		if (saved_field(tree, "left_children", at) <= 0 || queued + 2 > size)
			continue;
		node->column = (uint32_t)saved_field(tree, "split_indices", at);
		node->absent_goes_right = !saved_field(tree, "default_left", at);
		node->left = root + (uint32_t)queued;
		queue[queued++] = (size_t)saved_field(tree, "left_children", at);
		queue[queued++] = (size_t)saved_field(tree, "right_children", at);
		*LIST_ADD(&out->gains) = (struct split_gain){
			node->column, (float)saved_field(tree, "loss_changes", at)
		};
	}
}

static int take_trees(const char *text, size_t size, struct grown *out, struct error *error)
{
	AUTO_FREE char *copy = xstrndup(text, size);
	AUTO(json) json_t *saved = json_load_stored(copy);
	json_t *trees = NULL;

	if (json_unpack(saved, "{s{s{s{so}}}}", "learner", "gradient_booster", "model", "trees",
			&trees) ||
	    !json_array_size(trees))
		return error_set(error, -EPROTO, "this xgboost saves its trees in an unknown form");
	for (size_t i = 0; i < json_array_size(trees); i++)
		take_tree(json_array_get(trees, i), out);
	return 0;
}

int xgboost_grow(const struct matrix *matrix, const struct growth *growth, struct grown *out,
		 struct error *error)
{
	AUTO_CLEAR(session) struct session session = {};
	const char *text = NULL;
	bst_ulong size = 0;

	/* Some of xgboost's loops ignore nthread. This holds for the calling thread only. */
	api.omp_set_num_threads(1);
	if (pass_matrix(&session, matrix, growth->width) || boost(&session, growth) ||
	    api.XGBoosterSaveModelToBuffer(session.booster, "{\"format\": \"json\"}", &size, &text))
		return error_set(error, -EIO, "xgboost failed: %.*s",
				 (int)strcspn(api.XGBGetLastError(), "\n"), api.XGBGetLastError());
	return take_trees(text, size, out, error);
}
