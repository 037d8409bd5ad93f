/*
 * A release that makes everything slower moves no share. It shows only in CPU time, which also
 * follows traffic, so it can be seen only while other hosts run the old release beside it.
 */
#pragma once

#include "detector/shift/design.h"

struct slowdown {
	double change, low, high; /* relative, with its 95% interval */
	double doubt;		  /* the probability that there is none */
};

/* scale is the bulk's. False if the releases have not run side by side on enough hosts. */
bool slowdown_measure(const struct design *design, double scale, struct slowdown *out);
/* Whether it is beyond what chance and an uneven load balancer do. */
bool slowdown_holds(const struct slowdown *slowdown);
