/* The ways in which a step that is no chance can still be no lasting change of the fleet. */
#pragma once

#include "detector/shift/trace.h"

/* The cycle guard looks this many grains around the same time of an earlier day. */
#define CYCLE_MAX_POINTS 32

enum objection {
	OBJECTION_NONE,
	OBJECTION_TOO_EARLY,   /* it has not lasted long enough */
	OBJECTION_FEW_SAMPLES, /* counting alone could have done it */
	OBJECTION_BRIEF,       /* a spike carries it, or it is fading */
	OBJECTION_WARM_UP,     /* the earlier release began the same way */
	OBJECTION_CYCLE,       /* the same happened a day or a week earlier, and passed */
	OBJECTION_TREND,       /* it was on its way already */
	OBJECTION_USUAL,       /* the function often moves this much, or has often been there */
	OBJECTION_ODD_HOSTS,   /* the hosts do not agree */
};

const char *objection_name(enum objection objection);

/* step is in the trace's values, and deviation is that of a point with weight 1. */
enum objection guards_check_time(const struct trace *trace, struct step_estimate step,
				 double deviation);
/* The period of a cycle that accounts for half of the step, or 0. */
int64_t guards_find_cycle(const struct trace *trace, double size, double deviation);
/* change is the step as a change of share. */
enum objection guards_check_hosts(const struct host_agreement *agreement, double change);
/* Whether the step clearly came a few points before or after the design's time. */
bool guards_is_off_time(const struct trace *trace, double size, double deviation);
