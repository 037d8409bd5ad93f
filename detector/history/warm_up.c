#include "detector/history/warm_up.h"

/* Less warm-up than this is the steady churn of a large fleet. */
#define TOLERATED_PART 0.02
/* Outside the panel, a deploy shows only as this much growth in a release's hosts. */
#define GROWTH 1.05
/* A release that is mostly warm-up for this many warm-ups runs on hosts that never last. */
#define CHURN_WARM_UPS 4

struct stint {
	int64_t deploy, end;
};

/* A host deploys when it first shows a release, or shows it again after running another. */
static void mark_hosts(const struct calendar *calendar, int64_t warm_up_s,
		       const struct totals *panel, bool *marks)
{
	AUTO_FREE struct stint *stints = xcalloc(panel->count, sizeof(*stints));
	AUTO_FREE int64_t *host_ends = xcalloc(strtab_count(&panel->hosts), sizeof(*host_ends));
	AUTO_CLEAR(idmap) struct idmap index = {};

	for (uint32_t i = 0; i < panel->count; i++) {
		const struct total *part = &panel->items[i];
		struct stint *stint =
			&stints[idmap_add(&index, hash_pair(part->host, part->release), i)];

		if (!stint->end && part->time == panel->items->time)
			stint->deploy = calendar_release(calendar, part->release)->first_seen;
		else if (!stint->end ||
			 (part->start > stint->end && host_ends[part->host] > stint->end))
			stint->deploy = part->start;
		stint->end = part->end;
		host_ends[part->host] = MAX(host_ends[part->host], part->end);
		marks[i] = part->start < stint->deploy + warm_up_s;
	}
}

struct release_state {
	double samples, warming; /* in the panel */
	double hosts;		 /* in its latest total */
	int64_t warm_from;
};

static bool is_churning(const struct calendar *calendar, int64_t warm_up_s, uint32_t number,
			const struct release_state *state)
{
	const struct release *release = calendar_release(calendar, number);

	return 3 * state->warming > 2 * state->samples &&
	       release->last_seen - release->first_seen >
		       CHURN_WARM_UPS * (warm_up_s + calendar->scope.grain_s);
}

void warm_up_mark(const struct calendar *calendar, int64_t warm_up_s, const struct totals *panel,
		  bool *panel_marks, const struct totals *fleet, bool *fleet_marks)
{
	AUTO_FREE struct release_state *states = xcalloc(calendar->releases.count, sizeof(*states));
	AUTO_FREE struct release_state *seen = xcalloc(fleet->count, sizeof(*seen));

	mark_hosts(calendar, warm_up_s, panel, panel_marks);
	for (size_t i = 0; i < panel->count; i++) {
		states[panel->items[i].release].samples += panel->items[i].samples;
		states[panel->items[i].release].warming += panel_marks[i] ?
								   panel->items[i].samples :
								   0;
	}
	for (size_t i = 0; i < panel->count; i++) {
		const struct total *part = &panel->items[i];
		uint32_t whole = totals_find(fleet, part->time, part->release, 0);

		if (is_churning(calendar, warm_up_s, part->release, &states[part->release]))
			panel_marks[i] = part->start <
					 calendar_release(calendar, part->release)->first_seen +
						 warm_up_s;
		if (whole == IDMAP_NONE)
			continue;
		seen[whole].samples += part->samples;
		seen[whole].warming += panel_marks[i] ? part->samples : 0;
	}
	for (size_t i = 0; i < fleet->count; i++) {
		const struct total *total = &fleet->items[i];
		struct release_state *state = &states[total->release];
		double hosts = total->host_seconds / (double)MAX(total->end - total->start, 1);
		bool is_all_panel = seen[i].samples * GROWTH >= total->samples;

		state->warm_from =
			MAX(state->warm_from,
			    calendar_release(calendar, total->release)->first_seen + warm_up_s);
		if (state->hosts && hosts > GROWTH * state->hosts && !is_all_panel)
			state->warm_from = total->start + warm_up_s;
		state->hosts = hosts;
		fleet_marks[i] = total->start < state->warm_from ||
				 seen[i].warming > TOLERATED_PART * seen[i].samples;
	}
}
