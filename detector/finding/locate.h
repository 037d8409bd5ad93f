/* Which deploy, if any, a shift that a scan found began with. */
#pragma once

#include "detector/finding/survey.h"

/* NO_RELEASE unless one is likelier than all other times together; certainty is then how likely. */
uint32_t locate_release(struct survey *survey, const struct cause *cause, double *certainty);
