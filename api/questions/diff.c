/* Two selections of one service, function by function. No statistics: `gate` has those. */
#include <math.h>

#include "api/questions.h"
#include "api/questions/selection.h"

enum side { BEFORE, AFTER, SIDES };

struct values {
	struct selection_pair pair;
	uint64_t limit;
	bool by_inclusive;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting settings[] = {
	{ "limit", parse_count, FIELD(limit), "20", "how many functions; 0 for all" },
	{ "inclusive", parse_flag, FIELD(by_inclusive), NULL,
	  "rank by the change of inclusive CPU instead of self CPU" },
	{},
};

struct change {
	const struct function *function;
	struct measures sides[SIDES];
	double rank, tie_break;
};

struct comparison {
	struct top sides[SIDES];
	LIST(struct change) changes;
	struct idmap positions;
};

static void comparison_clear(struct comparison *comparison)
{
	for (enum side side = 0; side < SIDES; side++)
		top_clear(&comparison->sides[side]);
	free(comparison->changes.items);
	idmap_clear(&comparison->positions);
}

static int read_side(const struct selection *selection, struct store *store, struct top *out,
		     struct error *error)
{
	int err = query_top(store, selection, TOP_BY_SELF, SIZE_MAX, out, error);

	return err || out->functions.count ? err : selection_explain_empty(selection, store, error);
}

static void add_side(struct comparison *comparison, enum side side)
{
	const struct top *top = &comparison->sides[side];

	for (size_t i = 0; i < top->functions.count; i++) {
		uint32_t at = idmap_add(&comparison->positions, top->functions.items[i].id,
					(uint32_t)comparison->changes.count);

		if (at == comparison->changes.count)
			LIST_ADD(&comparison->changes)->function = &top->functions.items[i];
		comparison->changes.items[at].sides[side] = top->measures[i];
	}
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	if (fabs(a->rank) != fabs(b->rank))
		return COMPARE(fabs(b->rank), fabs(a->rank));
	if (fabs(a->tie_break) != fabs(b->tie_break))
		return COMPARE(fabs(b->tie_break), fabs(a->tie_break));
	return COMPARE(a->function->id, b->function->id);
}

static void add_pair(json_t *row, const char *name, double before, double after)
{
	AUTO_FREE char *before_key = xasprintf("%s_before", name);
	AUTO_FREE char *after_key = xasprintf("%s_after", name);
	AUTO_FREE char *delta_key = xasprintf("delta_%s", name);

	json_object_set_new(row, before_key, json_measure(before));
	json_object_set_new(row, after_key, json_measure(after));
	json_object_set_new(row, delta_key, json_measure(after - before));
}

static json_t *change_to_json(const struct change *change)
{
	const struct measures *before = &change->sides[BEFORE], *after = &change->sides[AFTER];
	json_t *row = json_object();

	function_to_json(change->function, row);
	add_pair(row, "share", before->share, after->share);
	add_pair(row, "self_share", before->self_share, after->self_share);
	add_pair(row, "cores", before->cores, after->cores);
	return row;
}

static int answer_diff(const void *context, struct store *store, struct answer *answer,
		       struct error *error)
{
	struct values values = *(const struct values *)context;
	AUTO_CLEAR(comparison) struct comparison comparison = {};
	int err = selection_pair_complete(&values.pair, error);

	if (err)
		return err;
	for (enum side side = 0; side < SIDES; side++) {
		err = read_side(side == BEFORE ? &values.pair.baseline : &values.pair.candidate,
				store, &comparison.sides[side], error);
		if (err)
			return error_wrap(error, err,
					  side == BEFORE ? "--baseline" : "--candidate");
		add_side(&comparison, side);
	}
	LIST_EACH(change, &comparison.changes) {
		double inclusive = change->sides[AFTER].share - change->sides[BEFORE].share;
		double self = change->sides[AFTER].self_share - change->sides[BEFORE].self_share;

		change->rank = values.by_inclusive ? inclusive : self;
		change->tie_break = values.by_inclusive ? self : inclusive;
	}
	mem_sort(comparison.changes.items, comparison.changes.count, sizeof(struct change),
		 compare_changes);
	answer->json = json_array();
	for (size_t i = 0; i < MIN(comparison.changes.count, values.limit ?: SIZE_MAX); i++)
		json_array_append_new(answer->json, change_to_json(&comparison.changes.items[i]));
	return 0;
}

const struct question diff_question = {
	.name = "diff",
	.answer = answer_diff,
	.values_size = sizeof(struct values),
	.tables = { { pair_settings, FIELD(pair) }, { settings } },
};
