#include "base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define LINE_BYTES 2048
#define BURST_LINES 10
#define BURST_NS (60 * NS_PER_S)
#define MAX_BURSTS 32

/* The warnings of one place in the code, which its format stands for, within a minute. */
struct burst {
	const char *format; /* NULL if unused */
	int64_t start_ns;
	uint64_t count;
	char *last; /* of those that were left out */
};

static _Atomic enum log_level threshold = LEVEL_INFO;
static _Atomic bool limits_repeats;
static pthread_mutex_t bursts_lock = PTHREAD_MUTEX_INITIALIZER;
static struct burst bursts[MAX_BURSTS];

void log_set_level(enum log_level level)
{
	threshold = level;
}

/* systemd names the journal's stream by device and inode; children inherit the variable. */
static bool writes_to_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char own[48];

	if (!stream || fstat(STDERR_FILENO, &status))
		return false;
	snprintf(own, sizeof(own), "%lu:%lu", status.st_dev, status.st_ino);
	return !strcmp(own, stream);
}

static void write_line(enum log_level level, const char *line)
{
	if (writes_to_journal())
		fprintf(stderr, "<%d>%s\n", level, line);
	else
		fprintf(stderr, "%s: %s%s\n", program_invocation_short_name,
			level == LEVEL_WARNING ? "warning: " : "", line);
}

void log_limit_repeats(void)
{
	limits_repeats = true;
}

void log_report_repeats(int64_t now_ns)
{
	char line[LINE_BYTES];

	pthread_mutex_lock(&bursts_lock);
	for (struct burst *burst = bursts; burst < bursts + MAX_BURSTS; burst++) {
		if (now_ns - burst->start_ns < BURST_NS)
			continue;
		if (burst->last) {
			snprintf(line, sizeof(line), "%" PRIu64 " like this were left out: %s",
				 burst->count - BURST_LINES, burst->last);
			write_line(LEVEL_WARNING, line);
		}
		free(burst->last);
		*burst = (struct burst){};
	}
	pthread_mutex_unlock(&bursts_lock);
}

/* With the lock held. NULL if all are taken. */
static struct burst *find_burst(const char *format, int64_t now_ns)
{
	struct burst *unused = NULL;

	for (struct burst *burst = bursts; burst < bursts + MAX_BURSTS; burst++) {
		if (burst->format == format)
			return burst;
		unused = burst->format ? unused : burst;
	}
	if (unused)
		*unused = (struct burst){ format, now_ns };
	return unused;
}

static bool is_left_out(const char *format, const char *line)
{
	int64_t now_ns = clock_monotonic_ns();

	log_report_repeats(now_ns);
	pthread_mutex_lock(&bursts_lock);
	struct burst *burst = find_burst(format, now_ns);
	bool is_over = burst && ++burst->count > BURST_LINES;
	if (is_over) {
		free(burst->last);
		burst->last = strdup(line);
	}
	pthread_mutex_unlock(&bursts_lock);
	return is_over;
}

void log_write(enum log_level level, const char *format, ...)
{
	int saved_errno = errno;
	char line[LINE_BYTES];
	va_list args;

	if (level > threshold)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (char *c = line; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	if (level != LEVEL_WARNING || !limits_repeats || !is_left_out(format, line))
		write_line(level, line);
	errno = saved_errno;
}
