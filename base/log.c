#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static enum log_level threshold = LEVEL_INFO;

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

void log_write(enum log_level level, const char *format, ...)
{
	int saved_errno = errno;
	char line[2048];
	va_list args;

	if (level > threshold)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (char *c = line; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';

	if (writes_to_journal())
		fprintf(stderr, "<%d>%s\n", level, line);
	else
		fprintf(stderr, "%s: %s%s\n", program_invocation_short_name,
			level == LEVEL_WARNING ? "warning: " : "", line);
	errno = saved_errno;
}
