#include "detector/analysis.h"

/*
 * A backlog is worked through in time order, so reading this far ahead serves the next steps too.
 */
#define READ_AHEAD_S (4 * DAY_S)

int analysis_load(struct analysis *analysis, int64_t from, int64_t to, struct error *error)
{
	const struct calendar *calendar = &analysis->calendar;

	from = MAX(from, calendar_release(calendar, 0)->first_seen);
	to = MIN(to, calendar->now);
	if (analysis->loaded) {
		const struct history *history = loaded_history(analysis->loaded);

		if (history->from <= from && history->to >= to)
			return 0;
		loaded_free(MOVE(analysis->loaded));
	}
	return loaded_new(analysis->store, calendar, from, MIN(to + READ_AHEAD_S, calendar->now),
			  analysis->options->warm_up_s, &analysis->loaded, error);
}

void analysis_clear(struct analysis *analysis)
{
	sources_forget(analysis->sources);
	if (analysis->loaded)
		loaded_free(analysis->loaded);
	finding_list_clear(&analysis->findings);
	calendar_clear(&analysis->calendar);
}
