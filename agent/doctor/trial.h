/* The doctor's trial: a second of real sampling, of nothing but a child that it starts itself. */
#pragma once

#include "agent/doctor/checkup.h"

/* No other thread may be running. The samples are counted and thrown away. */
void trial_check(bool allow_unsafe_kernel, struct checkup *checkup);
