/* cmocka, with the headers that it expects before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#define assert_near(value, expected, tolerance)                                        \
	do {                                                                           \
		double value_ = (value), expected_ = (expected);                       \
		if (!(fabs(value_ - expected_) <= (tolerance)))                        \
			fail_msg("%s is %.12g, not %.12g", #value, value_, expected_); \
	} while (0)
