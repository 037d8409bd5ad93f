#include "base/daemon.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/settings_report.h"
#include "base/text.h"

/* So that up to three quarters of the watchdog's time may pass in one piece of work. */
#define FEEDS_PER_TIMEOUT 4
#define TICK_INTERVAL_NS (5 * NS_PER_S)
/* How long a manager whose queue is full may hold up a change of state. */
#define SEND_TIMEOUT_S 5

static const char *socket_name(void)
{
	return getenv("NOTIFY_SOCKET") ?: "";
}

bool daemon_is_managed(void)
{
	return *socket_name();
}

/* A name that starts with @ is in the abstract namespace. */
static void open_socket(struct daemon *daemon, const char *name)
{
	size_t length = strlen(name);

	if ((*name != '/' && *name != '@') || length >= sizeof(daemon->address.sun_path)) {
		log_warn("NOTIFY_SOCKET is not the name of a Unix socket, and is ignored");
		return;
	}
	daemon->address.sun_family = AF_UNIX;
	memcpy(daemon->address.sun_path, name, length);
	daemon->address.sun_path[0] = *name == '@' ? 0 : '/';
	daemon->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
	daemon->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (daemon->fd < 0)
		log_warn("cannot reach the service manager: %m; allow AF_UNIX sockets");
	else
		setsockopt(daemon->fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ SEND_TIMEOUT_S },
			   sizeof(struct timeval));
}

static int64_t watchdog_timeout_ns(void)
{
	const char *owner = getenv("WATCHDOG_PID");
	uint64_t pid, timeout_us;

	if (owner && (parse_count(owner, &pid, NULL) || pid != (uint64_t)getpid()))
		return 0;
	if (parse_count(getenv("WATCHDOG_USEC") ?: "", &timeout_us, NULL))
		return 0;
	return (int64_t)MIN(timeout_us, INT64_MAX / 2 / NS_PER_US) * NS_PER_US;
}

void daemon_open(struct daemon *daemon, const struct command_line *started)
{
	*daemon = (struct daemon){ .fd = -1, .started = started };
	log_set_level(started->log_level);
	log_limit_repeats();
	if (daemon_is_managed()) {
		open_socket(daemon, socket_name());
		daemon->feed_interval_ns = watchdog_timeout_ns() / FEEDS_PER_TIMEOUT;
	}
	unsetenv("NOTIFY_SOCKET");
	unsetenv("WATCHDOG_USEC");
	unsetenv("WATCHDOG_PID");
}

void daemon_clear(struct daemon *daemon)
{
	log_report_repeats(INT64_MAX);
	fd_close(&daemon->fd);
}

static void send_message(const struct daemon *daemon, const char *message, int flags)
{
	ssize_t sent = 0;

	while (daemon->fd >= 0 &&
	       (sent = sendto(daemon->fd, message, strlen(message), flags | MSG_NOSIGNAL,
			      (const struct sockaddr *)&daemon->address, daemon->address_size)) <
		       0 &&
	       errno == EINTR)
		continue;
	if (sent < 0)
		log_warn("cannot notify the service manager: %m");
}

/* A line break in the remark would start another assignment. */
static void send_ready(const struct daemon *daemon, const char *remark)
{
	AUTO_FREE char *status = xasprintf("%s%s%s", daemon->status, remark ? "; " : "",
					   remark ?: "");
	AUTO_FREE char *line = text_printable(status, false);
	AUTO_FREE char *message = xasprintf("READY=1\nSTATUS=%s", line);

	send_message(daemon, message, 0);
}

void daemon_set_status(struct daemon *daemon, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(daemon->status, sizeof(daemon->status), format, args);
	va_end(args);
}

void daemon_ready(struct daemon *daemon)
{
	log_info("%s", daemon->status);
	send_ready(daemon, NULL);
}

void daemon_stopping(struct daemon *daemon)
{
	send_message(daemon, "STOPPING=1\nSTATUS=stopping", 0);
}

int64_t daemon_tick(struct daemon *daemon, bool is_healthy)
{
	int64_t now_ns = clock_monotonic_ns();

	log_report_repeats(now_ns);
	if (daemon->feed_interval_ns && is_healthy) {
		send_message(daemon, "WATCHDOG=1", MSG_DONTWAIT);
		daemon->fed_ns = now_ns;
	}
	return now_ns + MIN(daemon->feed_interval_ns ?: INT64_MAX, TICK_INTERVAL_NS);
}

static char *take_up(struct daemon *daemon, daemon_reloader *reload, void *context)
{
	AUTO_CLEAR(buf) struct buf restarts = {};
	const struct command_line *next;
	struct error error;
	int err = daemon->started->has_pipe ?
			  error_set(&error, -ESPIPE, "a pipe cannot be read a second time") :
			  reload(context, &next, &error);

	if (err)
		return log_fail(xasprintf("reload refused: %s", error.text),
				"reload refused, and the old settings stay in force: %s",
				error.text);
	log_set_level(next->log_level);
	log_info("reloaded the settings");
	settings_list_restarts(daemon->started, next, &restarts);
	if (!restarts.size)
		return NULL;
	log_warn("these changes need a restart: %s", buf_text(&restarts));
	return xasprintf("restart needed for %s", buf_text(&restarts));
}

void daemon_reload(struct daemon *daemon, daemon_reloader *reload, void *context)
{
	AUTO_FREE char *message = xasprintf("RELOADING=1\nMONOTONIC_USEC=%" PRId64,
					    clock_monotonic_ns() / NS_PER_US);

	send_message(daemon, message, 0);

	AUTO_FREE char *remark = take_up(daemon, reload, context);
	send_ready(daemon, remark);
}
