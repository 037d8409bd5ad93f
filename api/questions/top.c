#include "api/questions.h"
#include "api/questions/selection.h"

struct values {
	struct selection selection;
	uint64_t limit;
	bool by_self;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting settings[] = {
	{ "limit", parse_count, FIELD(limit), "20", "how many functions; 0 for all" },
	{ "self", parse_flag, FIELD(by_self), NULL, "rank by self CPU instead of inclusive CPU" },
	{},
};

static int answer_top(const void *context, struct store *store, struct answer *answer,
		      struct error *error)
{
	struct values values = *(const struct values *)context;
	AUTO_CLEAR(top) struct top top = {};
	int err = selection_complete(&values.selection, error);

	if (!err)
		err = query_top(store, &values.selection,
				values.by_self ? TOP_BY_SELF : TOP_BY_INCLUSIVE,
				values.limit ?: SIZE_MAX, &top, error);
	if (err)
		return err;
	answer->json = json_array();
	for (size_t i = 0; i < top.functions.count; i++) {
		json_t *row = json_object();

		function_to_json(&top.functions.items[i], row);
		measures_to_json(&top.measures[i], row);
		json_array_append_new(answer->json, row);
	}
	return top.functions.count ? 0 :
				     selection_note_empty(&values.selection, store, answer, error);
}

const struct question top_question = {
	.name = "top",
	.answer = answer_top,
	.values_size = sizeof(struct values),
	.tables = { { selection_settings, FIELD(selection) }, { settings } },
};
