/*
 * A daemon's life as its log and its service manager see it. The messages are those of
 * sd_notify(3); without $NOTIFY_SOCKET none is sent. One thread uses it.
 */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "base/settings.h"

/* sysexits.h's EX_CONFIG: starting again is of no use. */
#define DAEMON_EXIT_BAD_SETTINGS 78

struct daemon {
	int fd;
	struct sockaddr_un address;
	socklen_t address_size;
	int64_t feed_interval_ns; /* 0 without a watchdog */
	int64_t fed_ns;
	const struct command_line *started; /* the settings that it started with */
	char status[256];
};

/* Whether a service manager waits for this process's messages. Ask before daemon_open. */
bool daemon_is_managed(void);
/*
 * Before any thread starts, since it takes the manager's variables out of the environment, lest a
 * child answer in its place. From here on, repeated warnings are limited.
 */
void daemon_open(struct daemon *daemon, const struct command_line *started);
void daemon_clear(struct daemon *daemon);

/* What it is doing, for `systemctl status`. It is sent when the start or a reload is over. */
void daemon_set_status(struct daemon *daemon, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Logs the status too. */
void daemon_ready(struct daemon *daemon);
void daemon_stopping(struct daemon *daemon);

/* Feeds the watchdog, if healthy. The working loop calls again by the monotonic time returned. */
int64_t daemon_tick(struct daemon *daemon, bool is_healthy);

/* Reads, checks and takes up new settings, and gives their line. On an error nothing changes. */
typedef int daemon_reloader(void *context, const struct command_line **next, struct error *error);
/* Answers SIGHUP, and says how it went and which changes wait for a restart. */
void daemon_reload(struct daemon *daemon, daemon_reloader *reload, void *context);
