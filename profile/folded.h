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
 * text is UTF-8 with \n line ends, and is cut up in place. Each count stands for period_ns. Names
 * are kept as written, less the marks of flame graph tools (_[k], _[i], _[j], _[w]), which become
 * flags. Returns -EBADMSG naming the line, or -EFBIG past a limit.
 */
int folded_read(char *text, int64_t period_ns, struct profile **out, struct error *error);
