/* Sets falls against the rises that they paid for. One of which little is left is a cost shift. */
#pragma once

#include "detector/finding/verdicts.h"

void cost_shifts_find(struct verdict_list *verdicts, struct survey *survey);
