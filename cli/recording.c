#include "cli/recording.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/runtime_flags.h"

#define EXIT_CANNOT_RUN 127

struct session {
	const struct recording_options *options;
	struct sampling sampling;
	sigset_t awaited, original_mask;
	pid_t command; /* 0 unless running */
	/* The command waits for a byte on the first, and reports a failed exec on the second. */
	int start_fd, failure_fd;
};

static void session_clear(struct session *session)
{
	fd_close(&session->start_fd);
	fd_close(&session->failure_fd);
	if (session->command && !kill(session->command, SIGKILL))
		waitpid(session->command, NULL, 0);
	sampling_clear(&session->sampling);
	sigprocmask(SIG_SETMASK, &session->original_mask, NULL);
}

/* The command is forked first and held, so that the agent sees it from its first instruction. */
static int fork_command(struct session *session, struct error *error)
{
	int start[2], failure[2];
	char byte;

	if (pipe2(start, O_CLOEXEC) || pipe2(failure, O_CLOEXEC))
		return error_from_errno(error, "cannot make a pipe");
	pid_t child = fork();
	if (!child) {
		close(start[1]);
		sigprocmask(SIG_SETMASK, &session->original_mask, NULL);
		if (session->options->sampling.gives_runtime_flags)
			runtime_flags_export();
		if (read(start[0], &byte, 1) == 1)
			execvp(session->options->command[0], session->options->command);
		fd_write_all(failure[1], &errno, sizeof(errno));
		_exit(EXIT_CANNOT_RUN);
	}
	int err = child < 0 ? error_from_errno(error, "cannot start a process") : 0;
	close(start[0]);
	close(failure[1]);
	session->command = MAX(child, 0);
	session->start_fd = start[1];
	session->failure_fd = failure[0];
	return err;
}

static int release_command(struct session *session, struct error *error)
{
	int cause;

	fd_write_all(session->start_fd, "", 1);
	if (read(session->failure_fd, &cause, sizeof(cause)) != sizeof(cause))
		return 0;
	errno = cause;
	return error_from_errno(error, "cannot run %s", session->options->command[0]);
}

/* Returns the status. The terminal has already sent its own signals to the command too. */
static int await_command(struct session *session)
{
	bool was_told_to_end = false;
	siginfo_t received;
	int status = 0;

	while (!waitpid(session->command, &status, WNOHANG)) {
		if (sigwaitinfo(&session->awaited, &received) < 0 || received.si_signo == SIGCHLD)
			continue;
		was_told_to_end = true;
		if (received.si_code != SI_KERNEL)
			kill(session->command, received.si_signo);
	}
	session->command = 0;
	return was_told_to_end ? 0 : status;
}

/* Until the time is up or any awaited signal arrives; the agent ends when the process does. */
static void await_process(const struct session *session)
{
	double seconds = MIN(session->options->duration_s ?: INT32_MAX, INT32_MAX);
	int64_t end_ns = clock_monotonic_ns() + (int64_t)(seconds * NS_PER_S), left_ns;

	log_info("sampling process %" PRIu64 "; Ctrl-C stops", session->options->pid);
	while ((left_ns = end_ns - clock_monotonic_ns()) > 0 &&
	       sigtimedwait(&session->awaited, NULL,
			    &(struct timespec){ left_ns / NS_PER_S, left_ns % NS_PER_S }) < 0)
		continue;
}

static void block_signals(struct session *session)
{
	sigemptyset(&session->awaited);
	sigaddset(&session->awaited, SIGINT);
	sigaddset(&session->awaited, SIGTERM);
	sigaddset(&session->awaited, SIGCHLD);
	sigprocmask(SIG_BLOCK, &session->awaited, &session->original_mask);
}

int recording_make(const struct recording_options *options, struct profile **out, int *status,
		   struct error *error)
{
	AUTO_CLEAR(session)
	struct session session = {
		options, { &options->sampling }, .start_fd = -1, .failure_fd = -1
	};
	AUTO_CLEAR(local_tables) struct local_tables tables = {};

	block_signals(&session);

	int err = options->command ? fork_command(&session, error) : 0;
	uint64_t pid = options->command ? (uint64_t)session.command : options->pid;
	if (!err)
		err = sampling_start(&session.sampling, &pid, 1, error);
	if (!err && options->command)
		err = release_command(&session, error);
	if (err)
		return err;

	*status = options->command ? await_command(&session) : 0;
	if (!options->command)
		await_process(&session);
	err = sampling_stop(&session.sampling, error);
	/* A second Ctrl-C that came with the first must not cost the recording. */
	while (sigtimedwait(&session.awaited, NULL, &(struct timespec){}) > 0)
		continue;
	return err ?: sampling_read(&session.sampling, &tables, out, error);
}
