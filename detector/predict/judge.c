#include "detector/predict/judge.h"

#include <math.h>

#include "base/text.h"

/* An export repairs its text, so a model knows words only as UTF-8. */
static const char *as_exported(const char *text, struct buf *out)
{
	if (!text)
		return NULL;
	text_add_utf8(out, text, strlen(text));
	return buf_text(out);
}

static float score(const struct judge *judge, const struct function_change *function,
		   struct change *change)
{
	bool needs_shapes = model_recipes[judge->model->kind].sources & 1u << SOURCE_SYNTAX;
	AUTO_CLEAR(dissection)
	struct dissection dissection = change_dissect(change, needs_shapes ? judge->parser : NULL);
	AUTO_CLEAR(arena) struct arena arena = {};
	float risk = 0;

	if (judge->production) {
		change->gcpu_before = production_gcpu(judge->production, function);
		change->new_callees_gcpu = production_new_callees_gcpu(judge->production,
								       dissection.shapes);
	}

	struct example example = example_new(change, &dissection, &judge->set->names, &arena);
	if (function->after.name && (dissection.patch.added || dissection.patch.removed))
		model_score(judge->model, &example, 1, &risk);
	return risk;
}

float judge_risk(const struct judge *judge, const struct function_change *function)
{
	AUTO_CLEAR(buf) struct buf raw = {};
	AUTO_CLEAR(buf) struct buf diff = {};
	AUTO_CLEAR(buf) struct buf before = {};
	AUTO_CLEAR(buf) struct buf after = {};

	function_change_diff(function, MAX_CONTEXT_LINES, &raw);

	struct change change = {
		.path = function_change_subject(function)->path,
		.diff = as_exported(buf_text(&raw), &diff),
		.team = judge->team,
		.tenure = judge->tenure,
		.files_changed = (double)judge->files_changed,
		.gcpu_before = NAN,
		.new_callees_gcpu = NAN,
	};
	if (judge->set->reads_sources) {
		change.sources[BEFORE] = as_exported(function->before.text, &before);
		change.sources[AFTER] = as_exported(function->after.text, &after);
	}
	return score(judge, function, &change);
}
