/* Which samples come from processes that were only just deployed. */
#pragma once

#include "detector/history/calendar.h"

/*
 * Sets the marks, one for each total of the panel and of the fleet. A marked total of the fleet
 * holds too much warm-up to be used whole; its unmarked panel hosts can stand in for it.
 * Both lists should begin a grain and a warm-up before the time that matters.
 */
void warm_up_mark(const struct calendar *calendar, int64_t warm_up_s, const struct totals *panel,
		  bool *panel_marks, const struct totals *fleet, bool *fleet_marks);
