#include "api/questions/flame.h"

#include "api/questions.h"
#include "api/questions/selection.h"
#include "profile/profile.h"
#include "schema/limits.h"

#define NS_PER_US 1000

static json_t *functions_to_json(const struct function_list *functions)
{
	json_t *rows = json_array();

	LIST_EACH(function, functions) {
		json_t *row = json_object();

		function_to_json(function, row);
		json_object_set_new(row, "kernel",
				    json_boolean(function->flags & FRAME_FLAG_KERNEL));
		json_array_append_new(rows, row);
	}
	return rows;
}

static json_t *side_to_json(const struct named_flame *named, enum flame_side side)
{
	if (!named->samples[side])
		return json_null();

	json_t *self_us = json_array();
	LIST_EACH(node, &named->flame.nodes)
		json_array_append_new(
			self_us, json_integer((json_int_t)((node->self_ns[side] + NS_PER_US / 2) /
							   NS_PER_US)));
	return json_pack("{sI so}", "samples", (json_int_t)named->samples[side], "self_us",
			 self_us);
}

json_t *flame_to_json(const struct named_flame *named)
{
	json_t *parents = json_array(), *functions = json_array();

	LIST_EACH(node, &named->flame.nodes) {
		bool is_root = node == named->flame.nodes.items;

		json_array_append_new(parents,
				      json_integer(is_root ? -1 : (json_int_t)node->parent));
		json_array_append_new(functions,
				      json_integer(is_root ? -1 : (json_int_t)node->function));
	}
	return json_pack("{so so so so so sI}", "functions", functions_to_json(&named->functions),
			 "parent", parents, "function", functions, "baseline",
			 side_to_json(named, FLAME_BASELINE), "candidate",
			 side_to_json(named, FLAME_CANDIDATE), "folded_nodes",
			 (json_int_t)named->flame.folded_nodes);
}

struct values {
	struct selection_pair pair;
	uint64_t limit;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting settings[] = {
	{ "limit", parse_count, FIELD(limit), NULL, "how many nodes (default: 50000)" },
	{},
};

static int answer_sides(const struct values *values, const struct selection *baseline,
			struct store *store, struct answer *answer, struct error *error)
{
	struct flame_query query = { { baseline, &values->pair.candidate },
				     values->limit ?: FLAME_DEFAULT_NODES };
	AUTO_CLEAR(named_flame) struct named_flame named = {};

	if (values->limit > LIMIT_FLAME_NODES)
		return error_set(error, -EFBIG, "a flame graph has a limit of %u nodes",
				 LIMIT_FLAME_NODES);

	int err = query_flame(store, &query, &named, error);
	for (enum flame_side side = 0; !err && side < FLAME_SIDES; side++)
		if (query.sides[side] && !named.samples[side])
			err = selection_explain_empty(query.sides[side], store, error);
	if (!err)
		answer->json = flame_to_json(&named);
	return err;
}

static int answer_flame(const void *context, struct store *store, struct answer *answer,
			struct error *error)
{
	struct values values = *(const struct values *)context;

	return selection_complete(&values.pair.candidate, error) ?:
		       answer_sides(&values, NULL, store, answer, error);
}

const struct question flame_question = {
	.name = "flame",
	.answer = answer_flame,
	.values_size = sizeof(struct values),
	.tables = { { selection_settings, FIELD(pair.candidate) }, { settings } },
};

static int answer_flame_diff(const void *context, struct store *store, struct answer *answer,
			     struct error *error)
{
	struct values values = *(const struct values *)context;

	return selection_pair_complete(&values.pair, error) ?:
		       answer_sides(&values, &values.pair.baseline, store, answer, error);
}

const struct question flame_diff_question = {
	.name = "flame-diff",
	.answer = answer_flame_diff,
	.values_size = sizeof(struct values),
	.tables = { { pair_settings, FIELD(pair) }, { settings } },
};
