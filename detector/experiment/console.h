/* The person who waits for an experiment: a line of progress, notes, and Ctrl-C. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/log.h"

/*
 * From now on the first SIGINT, SIGTERM or SIGHUP only asks the experiment to stop. Progress shows
 * if it is wanted and standard error is a terminal.
 */
void console_open(bool wants_progress);
/* Readable once such a signal has come; negative before console_open. */
int console_interrupt_fd(void);
/* -EINTR once such a signal has come. */
int console_check(struct error *error);

/* Replaces the line of progress, unless that was done a moment ago. */
void console_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Removes it, as anything else must before it writes to the terminal. */
void console_erase(void);

#define console_note(...) (console_erase(), log_info(__VA_ARGS__))
#define console_warn(...) (console_erase(), log_warn(__VA_ARGS__))
