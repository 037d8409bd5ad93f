#include "agent/metrics.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_CONNECTIONS 16u
#define CONNECTION_TIMEOUT_S 10u

/* Names that end in _total are counters. Those with _seconds are kept in nanoseconds. */
static const struct {
	const char *name, *help;
} descriptions[METRIC_COUNT] = {
	[METRIC_SAMPLES] = { "samples_total", "Samples put into windows." },
	[METRIC_SAMPLED_NS] = { "sampled_cpu_seconds_total", "The CPU time that they stand for." },
	[METRIC_BPF_NS] = { "bpf_seconds_total", "Time spent in the kernel taking them." },
	[METRIC_SAMPLES_LOST] = { "samples_lost_total", "Samples that found the ring full." },
	[METRIC_SAMPLES_TRUNCATED] = { "samples_truncated_total",
				       "Stacks deeper than the part that was copied." },
	[METRIC_SAMPLES_INCOMPLETE] = { "samples_incomplete_total",
					"Stacks whose unwinding stopped before the root." },
	[METRIC_SAMPLES_UNNAMED] = { "samples_unnamed_total",
				     "Samples whose leaf is in no readable file." },
	[METRIC_SAMPLES_GUESSED] = { "samples_guessed_total",
				     "Stacks in which a caller was found by searching the stack." },
	[METRIC_SAMPLES_RUNTIME_UNSUPPORTED] = { "samples_runtime_unsupported_total",
						 "Samples of a runtime of an unknown version." },
	[METRIC_SAMPLES_RUNTIME_WITHOUT_FLAGS] = { "samples_runtime_without_flags_total",
						   "Samples of Node or a JVM with no perf map." },
	[METRIC_SAMPLES_RUNTIME_UNREADABLE] = { "samples_runtime_unreadable_total",
						"Other samples that lack a name from a runtime." },
	[METRIC_STEPS_CHECKED] = { "steps_checked_total",
				   "Frames that --check-unwinder repeated." },
	[METRIC_STEPS_DIFFERING] = { "steps_differing_total",
				     "Those on which libunwind differed." },
	[METRIC_TASK_EVENTS_LOST] = { "task_events_lost_total",
				      "Missed notices of forks, execs, exits and mappings." },
	[METRIC_WINDOWS_SENT] = { "windows_sent_total", "Windows that the collector accepted." },
	[METRIC_WINDOWS_DROPPED] = { "windows_dropped_total",
				     "Windows removed from a full or damaged spool." },
	[METRIC_WINDOWS_REFUSED] = { "windows_refused_total",
				     "Windows that the collector refused for good." },
	[METRIC_BINARIES_SENT] = { "binaries_sent_total", "Binaries and debug files uploaded." },
	[METRIC_BINARIES_DROPPED] = { "binaries_dropped_total",
				      "Binaries that were refused or waited too long." },
	[METRIC_REQUESTS_FAILED] = { "requests_failed_total", "Requests that will be repeated." },
	[METRIC_SPOOL_WINDOWS] = { "spool_windows", "Windows waiting to be sent." },
	[METRIC_SPOOL_BYTES] = { "spool_bytes", "Their size." },
	[METRIC_PERIOD_NS] = { "period_seconds",
			       "The mean time between samples; longer while over the CPU budget." },
	[METRIC_CPUS] = { "cpus", "CPUs being sampled." },
	[METRIC_PROCESSES] = { "processes", "Processes whose mappings are kept." },
	[METRIC_IMAGES] = { "binaries", "Binaries whose layout is kept." },
};

static void add_metric(struct buf *out, const char *prefix, const char *name, const char *help,
		       uint64_t value)
{
	buf_printf(out, "# HELP %s%s %s\n# TYPE %s%s %s\n%s%s ", prefix, name, help, prefix, name,
		   text_ends_with(name, "_total") ? "counter" : "gauge", prefix, name);
	if (strstr(name, "_seconds"))
		buf_printf(out, "%" PRIu64 ".%09" PRIu64 "\n", value / NS_PER_S, value % NS_PER_S);
	else
		buf_printf(out, "%" PRIu64 "\n", value);
}

static uint64_t resident_bytes(void)
{
	AUTO_CLEAR(buf) struct buf statm = {};

	if (file_read("/proc/self/statm", 4096, &statm, NULL))
		return 0;
	return strtoull(strchrnul(buf_text(&statm), ' '), NULL, 10) * getpagesize();
}

void metrics_format(const struct metrics *metrics, struct buf *out)
{
	for (size_t i = 0; i < METRIC_COUNT; i++)
		add_metric(out, "stackshift_agent_", descriptions[i].name, descriptions[i].help,
			   metrics->values[i]);
	add_metric(out, "process_", "cpu_seconds_total", "The agent's own CPU time.",
		   clock_read_ns(CLOCK_PROCESS_CPUTIME_ID));
	add_metric(out, "process_", "resident_memory_bytes", "The agent's resident memory.",
		   resident_bytes());
}

struct metrics_server {
	struct MHD_Daemon *daemon;
};

static enum MHD_Result answer(void *metrics, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **state)
{
	AUTO_CLEAR(buf) struct buf body = {};
	bool found = !strcmp(path, "/metrics");

	if (found)
		metrics_format(metrics, &body);
	else
		buf_add_text(&body, "The agent serves only /metrics.\n");

	struct MHD_Response *response = MHD_create_response_from_buffer(body.size, body.data,
									MHD_RESPMEM_MUST_COPY);
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4");
	enum MHD_Result result =
		MHD_queue_response(connection, found ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
	MHD_destroy_response(response);
	return result;
}

DEFINE_AUTO(addresses, struct addrinfo, freeaddrinfo)

static int resolve(const char *address, struct addrinfo **out, struct error *error)
{
	const char *colon = strrchr(address, ':');
	char *end = NULL;

	if (!colon || colon == address || strtoul(colon + 1, &end, 10) > UINT16_MAX || *end ||
	    !colon[1])
		return error_set(error, -EINVAL, "--metrics: expected HOST:PORT, not '%.100s'",
				 address);

	size_t bracket = *address == '[' && colon[-1] == ']';
	AUTO_FREE char *host = xstrndup(address + bracket, colon - address - 2 * bracket);
	int code = getaddrinfo(host, colon + 1, &(struct addrinfo){ .ai_socktype = SOCK_STREAM },
			       out);
	return code ? error_set(error, -EINVAL, "--metrics: %s: %s", host, gai_strerror(code)) : 0;
}

/* Returns the socket. */
int metrics_check_address(const char *address, struct error *error)
{
	AUTO(addresses) struct addrinfo *found = NULL;

	return resolve(address, &found, error);
}

static int listen_on(const char *address, struct error *error)
{
	AUTO(addresses) struct addrinfo *found = NULL;
	int err = resolve(address, &found, error);

	if (err)
		return err;
	int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, MAX_CONNECTIONS) ||
	    getsockname(fd, found->ai_addr, &found->ai_addrlen)) {
		err = error_from_errno(error, "cannot serve metrics on %s", address);
		fd_close(&fd);
		return err;
	}

	char port[NI_MAXSERV] = "";
	getnameinfo(found->ai_addr, found->ai_addrlen, NULL, 0, port, sizeof(port), NI_NUMERICSERV);
	log_info("metrics are at http://%.*s:%s/metrics", (int)(strrchr(address, ':') - address),
		 address, port);
	return fd;
}

int metrics_server_new(const char *address, struct metrics *metrics, struct metrics_server **out,
		       struct error *error)
{
	int fd = listen_on(address, error);

	if (fd < 0)
		return fd;
	struct MHD_Daemon *daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, metrics,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, CONNECTION_TIMEOUT_S, MHD_OPTION_END);
	if (!daemon)
		return error_set(error, -EIO, "cannot serve metrics on %s", address);
	*out = xcalloc(1, sizeof(**out));
	(*out)->daemon = daemon;
	return 0;
}

void metrics_server_free(struct metrics_server *server)
{
	if (server)
		MHD_stop_daemon(server->daemon);
	free(server);
}
