#include "detector/experiment/console.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/text.h"

/* A terminal that redraws more often takes CPU time from what is measured. */
#define REDRAW_NS (200 * NS_PER_MS)
#define USUAL_COLUMNS 80
#define ERASE_LINE "\r\033[K"

/* A process has one terminal and one set of signal handlers. */
static struct {
	int interrupt_fd;
	bool has_progress;
	int64_t drawn_ns; /* 0 if nothing shows */
} console = { -1 };

static void note_signal(int number)
{
	int saved = errno;

	eventfd_write(console.interrupt_fd, 1);
	errno = saved;
}

void console_open(bool wants_progress)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	const struct sigaction action = { .sa_handler = note_signal,
					  .sa_flags = SA_RESTART | SA_RESETHAND };
	struct sigaction old;

	console.has_progress = wants_progress && isatty(STDERR_FILENO) &&
			       strcmp(getenv("TERM") ?: "", "dumb") != 0;
	console.interrupt_fd = eventfd(0, EFD_CLOEXEC);
	/* One that is ignored, as under nohup, stays so. */
	for (size_t i = 0; console.interrupt_fd >= 0 && i < ARRAY_SIZE(numbers); i++)
		if (!sigaction(numbers[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

int console_interrupt_fd(void)
{
	return console.interrupt_fd;
}

int console_check(struct error *error)
{
	if (poll(&(struct pollfd){ console.interrupt_fd, POLLIN }, 1, 0) > 0)
		return error_set(error, -EINTR, "interrupted");
	return 0;
}

void console_progress(const char *format, ...)
{
	int64_t now_ns = clock_monotonic_ns();
	struct winsize size = {};
	va_list args;

	if (!console.has_progress || (console.drawn_ns && now_ns - console.drawn_ns < REDRAW_NS))
		return;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	AUTO_FREE char *line = text_printable(text, false);
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	fprintf(stderr, ERASE_LINE "%.*s", (size.ws_col ?: USUAL_COLUMNS) - 1, line);
	console.drawn_ns = now_ns;
}

void console_erase(void)
{
	if (console.drawn_ns)
		fputs(ERASE_LINE, stderr);
	console.drawn_ns = 0;
}
