#include "detector/experiment/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/idmap.h"
#include "detector/source/checkout.h"

/* Between SIGTERM and SIGKILL, and again until a process that cannot be killed is given up. */
#define GRACE_NS (3 * NS_PER_S)
#define LOOK_AGAIN_MS 10

enum { GATE_FD = 3, CONTROL_FD, FIRST_FREE_FD };

/*
 * A process's peak memory outlasts exec, so a child of this large program would never seem smaller
 * than it. The shell that is measured is therefore started by another, which is then killed. It
 * waits at a gate, so that its own start is not measured and a sampler can be attached.
 */
#define OUTER_SCRIPT "\"$@\"; exit"
#define INNER_SCRIPT "echo $$ >&3; read -r _ <&3 || exit; exec 3>&-; eval \"set --; $1\""

struct keeper {
	struct keeper_report report;
	int gate_fd, signal_fd;
	bool has_shell_ended;
	struct idmap told; /* the processes outside our group that have had SIGTERM */
};

static int arrange_descriptors(int control_fd, int output_fd)
{
	int control = fcntl(control_fd, F_DUPFD, FIRST_FREE_FD);
	int output = fcntl(output_fd, F_DUPFD, FIRST_FREE_FD);
	int nothing = open("/dev/null", O_RDONLY);

	if (dup2(nothing, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
	    dup2(output, STDERR_FILENO) < 0 || dup2(STDIN_FILENO, GATE_FD) < 0 ||
	    dup3(control, CONTROL_FD, O_CLOEXEC) < 0)
		return -errno;
	closefrom(FIRST_FREE_FD);
	return 0;
}

static int set_up(struct keeper *keeper, const char *folder)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	keeper->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (keeper->signal_fd < 0 || setsid() < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) ||
	    (folder && chdir(folder)))
		return -errno;
	for (const char *const *name = checkout_foreign_variables; folder && *name; name++)
		unsetenv(*name);
	return 0;
}

static int spawn_outer(const char *command, pid_t *pid)
{
	const char *arguments[] = { "sh", "-c",		OUTER_SCRIPT, "sh",    "/bin/sh",
				    "-c", INNER_SCRIPT, "sh",	      command, NULL };
	posix_spawnattr_t attributes;
	sigset_t signals;

	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	return -posix_spawn(pid, "/bin/sh", NULL, &attributes, (char *const *)arguments, environ);
}

static int hold_shell(struct keeper *keeper, const char *command)
{
	char pid_text[24] = {};
	int gate[2];
	pid_t outer;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) || dup2(gate[1], GATE_FD) < 0)
		return -errno;
	keeper->gate_fd = gate[0];

	int err = spawn_outer(command, &outer);
	close(gate[1]);
	close(GATE_FD);
	if (err)
		return err;
	if (read(keeper->gate_fd, pid_text, sizeof(pid_text) - 1) > 0)
		keeper->report.shell = (pid_t)strtol(pid_text, NULL, 10);
	kill(outer, SIGKILL);
	waitpid(outer, NULL, 0);
	return keeper->report.shell > 0 ? 0 : -ECHILD;
}

static void open_gate(struct keeper *keeper)
{
	clockid_t clock;

	if (!clock_getcpuclockid(keeper->report.shell, &clock))
		keeper->report.cpu_ns = -clock_read_ns(clock);
	keeper->report.start_ns = clock_monotonic_ns();
	send(keeper->gate_fd, "\n", 1, MSG_NOSIGNAL);
}

static int64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

/* Returns whether any child is left. */
static bool reap(struct keeper *keeper)
{
	struct keeper_report *report = &keeper->report;
	struct signalfd_siginfo ignored;
	struct rusage usage;
	int status;
	pid_t pid;

	while (read(keeper->signal_fd, &ignored, sizeof(ignored)) > 0)
		continue;
	while ((pid = wait4(-1, &status, WNOHANG, &usage)) > 0) {
		report->cpu_ns += ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
		report->peak_bytes = MAX(report->peak_bytes, usage.ru_maxrss * 1024);
		if (pid == report->shell && !keeper->has_shell_ended) {
			report->status = status;
			keeper->has_shell_ended = true;
		}
	}
	return !pid;
}

static void await_shell(struct keeper *keeper)
{
	struct pollfd watched[] = { { keeper->signal_fd, POLLIN }, { CONTROL_FD, POLLIN } };

	while (!keeper->has_shell_ended && !watched[1].revents) {
		poll(watched, ARRAY_SIZE(watched), -1);
		keeper->report.end_ns = clock_monotonic_ns();
		reap(keeper);
	}
	keeper->report.was_stopped = !keeper->has_shell_ended;
}

/* Orphans become our children, so repeating this reaches every descendant. */
static void signal_children(struct keeper *keeper, int signal_number)
{
	AUTO_CLEAR(buf) struct buf children = {};
	long pid;

	file_read("/proc/thread-self/children", SIZE_MAX / 2, &children, NULL);
	for (char *rest = buf_text(&children); (pid = strtol(rest, &rest, 10)) > 0;) {
		uint32_t next = (uint32_t)keeper->told.count;

		if (signal_number == SIGKILL ||
		    (getpgid((pid_t)pid) != getpid() &&
		     idmap_add(&keeper->told, (uint64_t)pid, next) == next))
			kill((pid_t)pid, signal_number);
	}
}

static void end_descendants(struct keeper *keeper)
{
	int64_t start_ns = clock_monotonic_ns(), waited_ns;

	kill(0, SIGTERM);
	while (reap(keeper) && (waited_ns = clock_monotonic_ns() - start_ns) < 2 * GRACE_NS) {
		signal_children(keeper, waited_ns < GRACE_NS ? SIGTERM : SIGKILL);
		poll(&(struct pollfd){ keeper->signal_fd, POLLIN }, 1, LOOK_AGAIN_MS);
	}
}

static void send_report(const struct keeper *keeper)
{
	send(CONTROL_FD, &keeper->report, sizeof(keeper->report), MSG_NOSIGNAL);
}

void keeper_run(const struct keeper_order *order, int control_fd, int output_fd)
{
	struct keeper keeper = {};
	char byte;

	if (arrange_descriptors(control_fd, output_fd))
		_exit(EXIT_FAILURE);
	if (order->amend_environment)
		order->amend_environment();
	keeper.report.err = set_up(&keeper, order->folder) ?: hold_shell(&keeper, order->command);
	send_report(&keeper);
	if (keeper.report.err)
		_exit(EXIT_FAILURE);
	if (read(CONTROL_FD, &byte, 1) == 1) {
		open_gate(&keeper);
		await_shell(&keeper);
	}
	end_descendants(&keeper);
	send_report(&keeper);
	_exit(EXIT_SUCCESS);
}
