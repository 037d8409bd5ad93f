#include "detector/history/plan.h"

#include "detector/shift/guards.h"

/* A shift this close to a deploy may be the deploy's warm-up. */
#define NEAR_DEPLOY_GRAINS 3
#define DRIFT_MIN_RELEASES 4
/* A whole daily cycle. */
#define DRIFT_MIN_SPAN_S DAY_S

void plan_clear(struct plan *plan)
{
	free(plan->releases);
}

struct plan plan_releases(const struct calendar *calendar, uint32_t before, uint32_t after,
			  int64_t span_s, int64_t hold_s)
{
	const struct release *old = calendar_release(calendar, before),
			     *new = calendar_release(calendar, after);
	struct plan plan = {
		.design = { .time = new->first_seen,
			    .hold_s = hold_s,
			    .before_deploy = old->first_seen,
			    .is_over = !calendar_is_running(calendar, after) },
		.from = MIN(new->first_seen, old->last_seen) - span_s,
		.to = MIN(MAX(new->first_seen, old->first_seen) + span_s, calendar->now),
		.releases = xcalloc(calendar->releases.count, sizeof(*plan.releases)),
		.before = before,
		.after = after,
	};

	plan.releases[before] = (struct design_cell){ ROLE_BEFORE, 0 };
	plan.releases[after] = (struct design_cell){ ROLE_AFTER, 1 };
	return plan;
}

struct plan plan_shift(const struct calendar *calendar, int64_t time, int64_t hold_s)
{
	struct plan plan = { { .time = time, .hold_s = hold_s },
			     time - FINDING_SPAN_S,
			     MIN(time + FINDING_SPAN_S, calendar->now),
			     NULL,
			     NO_RELEASE,
			     NO_RELEASE };

	for (uint32_t r = 0; r < calendar->releases.count; r++)
		if (calendar->predecessors[r] != NO_RELEASE &&
		    llabs(calendar_release(calendar, r)->first_seen - time) <=
			    NEAR_DEPLOY_GRAINS * calendar->scope.grain_s)
			plan.design.before_deploy =
				calendar_release(calendar, calendar->predecessors[r])->first_seen;
	return plan;
}

/* The first and the last quarter of the releases are the sides, whose middles are 0 and 1. */
bool plan_drift(const struct calendar *calendar, int64_t to, int64_t span_s, int64_t hold_s,
		struct plan *out)
{
	AUTO_FREE uint32_t *chain = xcalloc(calendar->releases.count, sizeof(*chain));
	size_t count = 0;

	for (uint32_t r = calendar_leader(calendar, to);
	     r != NO_RELEASE && calendar_release(calendar, r)->last_seen > to - span_s;
	     r = calendar->predecessors[r])
		chain[count++] = r;
	if (count < DRIFT_MIN_RELEASES ||
	    to - calendar_release(calendar, chain[count - 1])->first_seen < DRIFT_MIN_SPAN_S)
		return false;

	size_t quarter = count / 4;
	*out = (struct plan){
		.design = { .time = calendar_release(calendar, chain[quarter - 1])->first_seen,
			    .hold_s = hold_s,
			    .is_drift = true },
		.from = to - span_s,
		.to = to,
		.releases = xcalloc(calendar->releases.count, sizeof(*out->releases)),
		.before = chain[count - 1],
		.after = chain[0],
	};
	for (size_t i = 0; i < count; i++)
		out->releases[chain[count - 1 - i]] = (struct design_cell){
			i < quarter	     ? ROLE_BEFORE :
			i >= count - quarter ? ROLE_AFTER :
					       ROLE_BETWEEN,
			((float)i - (float)(quarter - 1) / 2) / (float)(count - quarter),
		};
	return true;
}

int64_t plan_reach(const struct plan *plan, int64_t grain_s)
{
	return MIN(plan->from, plan->design.time - WEEK_S - CYCLE_MAX_POINTS * grain_s);
}

static struct design_cell part_of(const struct plan *plan, const struct history_cell *cell,
				  int64_t grain_s)
{
	int64_t ago = plan->design.time - cell->time, margin = CYCLE_MAX_POINTS * grain_s;

	/* What a release did that was since rolled back is not the past of either side. */
	if (cell->time >= plan->to || (plan->releases && cell->release > plan->before &&
				       plan->releases[cell->release].role == ROLE_NONE))
		return (struct design_cell){ ROLE_NONE };
	if (cell->time < plan->from)
		return (struct design_cell){ MIN(llabs(ago - WEEK_S), llabs(ago - DAY_S)) <=
							     margin ?
						     ROLE_PAST :
						     ROLE_NONE };
	if (!plan->releases)
		return ago > 0 ? (struct design_cell){ ROLE_BEFORE, 0 } :
				 (struct design_cell){ ROLE_AFTER, 1 };
	if (plan->releases[cell->release].role != ROLE_NONE)
		return plan->releases[cell->release];
	return (struct design_cell){ ago > 0 ? ROLE_HISTORY : ROLE_NONE };
}

struct design plan_draw(const struct plan *plan, const struct history *history)
{
	struct design design = plan->design;

	design.history = history;
	design.cells = xcalloc(history->cells.count, sizeof(*design.cells));
	for (size_t c = 0; c < history->cells.count; c++)
		design.cells[c] = part_of(plan, &history->cells.items[c], history->grain_s);
	return design;
}
