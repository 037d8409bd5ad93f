/* Takes a daily or weekly pattern out of a series. */
#pragma once

#include "detector/shift/series.h"
#include "detector/shift/step.h"

/*
 * series gives the times of the points. Does nothing unless they cover three periods and the
 * pattern clearly repeats. Level shifts do not distort the pattern, and stay in the values.
 */
void cycle_remove(const struct series_point *series, struct step_point *points, size_t count,
		  double period_s);
