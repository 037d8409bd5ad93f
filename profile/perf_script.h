/*
 * The output of `perf script`: a line about each sample, then its frames, leaf first.
 *
 *   redis-server  8519 [001]  1237.706517:   10101010 cpu-clock:pppH:
 *               1135 dictFind+0xc (/usr/bin/redis-server)
 *               1154 main+0x8 (/usr/bin/redis-server)
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Whether the first lines are perf script's. text is UTF-8 with \n line ends. */
bool perf_script_recognise(const char *text);

/*
 * text is cut up in place. Keeps the samples of the first event that measures CPU, less those of
 * the idle task. A sample weighs its period if the event is a clock. Otherwise it weighs
 * period_ns, or if that is 0, what the header or the samples' times show; failing all that the
 * profile has counts only, and period_ns 0. Returns -EBADMSG naming the line, -EMEDIUMTYPE if no
 * event measures CPU, or -EFBIG past a limit.
 */
int perf_script_read(char *text, int64_t period_ns, struct profile **out, struct error *error);
