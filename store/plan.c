#include "store/plan.h"

#include "base/timestamp.h"

/* Beyond any window, and far enough from the ends of int64_t to calculate with. */
#define END_OF_TIME (INT64_C(1) << 48)

static int64_t round_down(int64_t time, int64_t step)
{
	return timestamp_floor(MIN(MAX(time, 0), END_OF_TIME), step);
}

static int64_t round_up(int64_t time, int64_t step)
{
	return timestamp_floor(MIN(MAX(time, 0), END_OF_TIME) + step - 1, step);
}

struct sums_plan plan_sums(const struct sums_query *query, struct store_layout layout,
			   struct detail_marks marks)
{
	enum part_kind kind = query->resolution == SUMS_BY_STEP ? PART_STEP_TILE : PART_HOST_TILE;
	int64_t step_s = part_step_s(kind, layout), grain_s = layout.grain_s;
	int64_t detail_since = query->resolution == SUMS_BY_GRAIN ? round_up(END_OF_TIME, grain_s) :
								    marks.detail_since;
	struct sums_plan plan = {
		{ round_up(query->from, grain_s), MIN(round_up(query->to, grain_s), detail_since) },
		{ MAX(round_up(query->from, step_s), detail_since), round_up(query->to, step_s) },
		kind,
	};

	if (query->resolution == SUMS_BY_HOST)
		plan.coarse.to = plan.coarse.from;
	return plan;
}

/* The step at which the stacks of that time are kept. */
static int64_t stacks_step_s(struct store_layout layout, struct detail_marks marks, int64_t time)
{
	if (time < marks.detail_since)
		return part_period_s(PART_LONG_TREE, layout);
	if (time < round_up(marks.step_stacks_since, layout.grain_s))
		return layout.grain_s;
	return layout.step_s;
}

struct stacks_plan plan_stacks(const struct stacks_query *query, struct store_layout layout,
			       struct detail_marks marks)
{
	struct span all = { round_down(query->from, stacks_step_s(layout, marks, query->from)),
			    round_up(query->to, stacks_step_s(layout, marks, query->to)) };
	int64_t from = MIN(round_up(all.from, layout.grain_s), all.to);

	return (struct stacks_plan){ all, { from, MAX(round_down(all.to, layout.grain_s), from) } };
}
