/* Where and when a finding applies, and so whether it is open. */
#pragma once

#include "detector/finding/finding.h"
#include "detector/shift/design.h"

/*
 * Sets the part of each side's samples in [from, to) that it applies to; more than 1 as a drift
 * goes on.
 */
void finding_exposure(const struct finding *finding, const struct calendar *calendar,
		      const struct design *design, int64_t from, int64_t to, double exposures[2]);
/* Brings state, resolution, resolved_at, fixed_in and rollout up to date in its JSON. */
void finding_settle(struct finding *finding, const struct calendar *calendar);
bool finding_is_open(const struct finding *finding);
