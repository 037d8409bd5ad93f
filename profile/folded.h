/*
 * Folded stacks: a line per stack, root first, ';' between frames, then a space and a count.
 *
 *   main;serve;parse 42
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "profile/profile.h"

/*
 * Appends the stacks of all groups, sorted, with equal ones merged. A count is CPU time in units of
 * profile->period_ns, rounded so that the counts add up to the total; without a period it is the
 * number of samples. A frame without a name is written as FRAME_UNKNOWN.
 */
void folded_write(const struct profile *profile, struct buf *out);

/*
 * text is UTF-8 with \n line ends, and is cut up in place. A count is unit_ns of CPU time, and a
 * sample is period_ns; the two are equal unless the counts are times. Names are kept as written,
 * less the marks of flame graph tools (_[k], _[i], module`), which fill the frame's
 * other fields. Returns -ENOMSG if text is something else altogether, -EBADMSG naming the line, or
 * an error of profile/stack_builder.h.
 */
int folded_read(char *text, int64_t unit_ns, int64_t period_ns, struct profile **out,
		struct error *error);
