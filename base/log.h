/*
 * One line per event on standard error. Control characters are masked, so text cannot forge lines.
 */
#pragma once

#include <stdint.h>

/* The values are syslog's priorities. */
enum log_level { LEVEL_ERROR = 3, LEVEL_WARNING = 4, LEVEL_INFO = 6, LEVEL_DEBUG = 7 };

void log_set_level(enum log_level level);
/* From now on, each place in the code writes at most 10 warnings a minute. */
void log_limit_repeats(void);
/* Says how many were left out, for the minutes that are over at this monotonic time. */
void log_report_repeats(int64_t now_ns);
void log_write(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_debug(...) log_write(LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) log_write(LEVEL_WARNING, __VA_ARGS__)
/* Logs an error and yields err. */
#define log_fail(err, ...) (log_write(LEVEL_ERROR, __VA_ARGS__), (err))
