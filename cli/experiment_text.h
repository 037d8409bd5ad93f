/* The results of `ab` and `bisect` in words. */
#pragma once

#include "cli/outline.h"

json_t *outline_comparison(const json_t *summary);
json_t *outline_bisection(const json_t *result);
