/* What the steps of one service's analysis share. */
#pragma once

#include "detector/blame/sources.h"
#include "detector/detector.h"
#include "detector/finding/finding.h"
#include "detector/history/fleet.h"
#include "detector/history/load.h"
#include "detector/history/plan.h"

struct analysis {
	struct store *store;
	const struct detector_options *options;
	struct fleet *fleet;
	struct sources *sources;
	struct calendar calendar;
	struct finding_list findings;
	struct loaded *loaded; /* the latest history; see analysis_load */
};

/* Makes `loaded` cover at least [from, to). Whatever pointed into the earlier one may be void. */
int analysis_load(struct analysis *analysis, int64_t from, int64_t to, struct error *error);
void analysis_clear(struct analysis *analysis);

static inline struct source_range *analysis_range(struct analysis *analysis, uint32_t old,
						  uint32_t new)
{
	return sources_range(analysis->sources, calendar_release(&analysis->calendar, old),
			     calendar_release(&analysis->calendar, new));
}
