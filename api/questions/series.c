#include <string.h>

#include "api/questions.h"
#include "api/questions/selection.h"
#include "schema/limits.h"

struct values {
	struct selection selection;
	const char *function, *variant;
	int64_t step_s;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting settings[] = {
	{ "function", parse_text, FIELD(function), NULL, "the function, as `top` names it", "NAME",
	  .required = true },
	{ "variant", parse_text, FIELD(variant), NULL,
	  "which of several of that name (default: their sum)", "TEXT" },
	{ "step", parse_seconds, FIELD(step_s), NULL,
	  "the time of one point (default: the base step)" },
	{},
};

static int find_functions(const struct values *values, struct store *store,
			  struct function_list *out, struct error *error)
{
	AUTO_CLEAR(function_list) struct function_list named = {};
	int err = query_functions(store, values->function, &named, error);

	LIST_EACH(function, &named)
		if (!values->variant || !strcmp(function->variant, values->variant))
			function_list_add(out, function);
	if (err || out->count)
		return err;
	return error_set(error, -ENOENT, "%.200s has no variant '%.200s'; `top --json` shows them",
			 values->function, values->variant);
}

static int answer_series(const void *context, struct store *store, struct answer *answer,
			 struct error *error)
{
	struct values values = *(const struct values *)context;
	AUTO_CLEAR(function_list) struct function_list functions = {};
	AUTO_CLEAR(series) struct series series = {};
	int err = selection_complete(&values.selection, error);

	if (!err)
		err = find_functions(&values, store, &functions, error);
	if (!err)
		err = query_series(store, &values.selection, &functions, values.step_s, &series,
				   error);
	if (err)
		return err;
	if (series.count > LIMIT_SERIES_POINTS)
		return error_set(error, -EFBIG,
				 "the series has more than the limit of %u points; give a longer "
				 "--step or a shorter range",
				 LIMIT_SERIES_POINTS);
	answer->json = series_to_json(&series);
	if (functions.count > 1)
		answer_note(answer,
			    "this is the sum of %zu functions of that name; --variant picks one",
			    functions.count);
	return series.count ? 0 : selection_note_empty(&values.selection, store, answer, error);
}

const struct question series_question = {
	.name = "series",
	.answer = answer_series,
	.values_size = sizeof(struct values),
	.tables = { { settings }, { selection_settings, FIELD(selection) } },
};
