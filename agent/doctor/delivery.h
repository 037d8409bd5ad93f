/* The doctor's checks of the way to the collector. They store nothing there. */
#pragma once

#include "agent/delivery/sender.h"
#include "agent/doctor/checkup.h"

/* The collector, the token and the clock. */
void delivery_check(const struct sender_options *options, struct checkup *checkup);
void delivery_skip(const char *reason, struct checkup *checkup);
