/* The results of `ab` and `bisect` in words. */
#pragma once

#include "cli/outline.h"

json_t *outline_comparison(const json_t *summary);
json_t *outline_bisection(const json_t *result);

/* The parts that both have. */
void outline_add_comparison(json_t *outline, const json_t *summary);
void outline_add_warnings(json_t *outline, const json_t *result);

/* Over the array that is a member of an object. */
#define EACH_ROW(row, object, key)                                                               \
	for (size_t row##_at = 0; row##_at < json_array_size(json_object_get(object, key));      \
	     row##_at++)                                                                         \
		for (const json_t *row = json_array_get(json_object_get(object, key), row##_at); \
		     row; row = NULL)
