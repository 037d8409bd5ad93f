#include <string.h>

#include "api/questions.h"
#include "api/questions/selection.h"

struct values {
	struct selection selection;
	const char *search;
	uint64_t limit;
	bool by_self;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting settings[] = {
	{ "limit", parse_count, FIELD(limit), "20", "how many functions; 0 for all" },
	{ "self", parse_flag, FIELD(by_self), NULL, "rank by self CPU instead of inclusive CPU" },
	{ "search", parse_text, FIELD(search), NULL,
	  "only functions whose name holds this, in either case", "TEXT" },
	{},
};

static json_t *top_to_json(const struct top *top, const char *search, size_t limit)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < top->functions.count && json_array_size(rows) < limit; i++) {
		if (search && !strcasestr(top->functions.items[i].name, search))
			continue;
		json_t *row = json_object();

		function_to_json(&top->functions.items[i], row);
		measures_to_json(&top->measures[i], row);
		json_array_append_new(rows, row);
	}
	return rows;
}

static int answer_top(const void *context, struct store *store, struct answer *answer,
		      struct error *error)
{
	struct values values = *(const struct values *)context;
	size_t limit = values.limit ?: SIZE_MAX;
	AUTO_CLEAR(top) struct top top = {};
	int err = selection_complete(&values.selection, error);

	if (!err)
		err = query_top(store, &values.selection,
				values.by_self ? TOP_BY_SELF : TOP_BY_INCLUSIVE,
				values.search ? SIZE_MAX : limit, &top, error);
	if (err)
		return err;
	answer->json = top_to_json(&top, values.search, limit);
	if (!top.functions.count)
		return selection_note_empty(&values.selection, store, answer, error);
	if (!json_array_size(answer->json))
		answer_note(answer, "no function's name holds '%.100s'", values.search);
	return 0;
}

const struct question top_question = {
	.name = "top",
	.answer = answer_top,
	.values_size = sizeof(struct values),
	.tables = { { selection_settings, FIELD(selection) }, { settings } },
};
