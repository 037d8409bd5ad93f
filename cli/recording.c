#include "cli/recording.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compress.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/runtime_flags.h"
#include "profile/merge.h"
#include "profile/pprof.h"
#include "profile/symbolize.h"
#include "schema/limits.h"
#include "schema/wire.h"

#define AGENT_NAME "stackshift-agent"
#define EXIT_CANNOT_RUN 127

struct session {
	const struct recording_options *options;
	char *folder;
	sigset_t awaited, original_mask;
	pid_t command, agent; /* 0 unless running */
	/* The command waits for a byte on the first, and reports a failed exec on the second. */
	int start_fd, failure_fd;
};

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	remove(path);
	return 0;
}

/* Returns its status. signal_number may be 0. */
static int end_child(pid_t *child, int signal_number)
{
	int status = 0;

	if (*child && !kill(*child, signal_number))
		waitpid(*child, &status, 0);
	*child = 0;
	return status;
}

static void session_clear(struct session *session)
{
	fd_close(&session->start_fd);
	fd_close(&session->failure_fd);
	end_child(&session->command, SIGKILL);
	end_child(&session->agent, SIGTERM);
	if (session->folder)
		nftw(session->folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
	free(session->folder);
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

/* In the child. The agent beside this program comes before one on the PATH. */
__attribute__((noreturn)) static void exec_agent(const struct session *session, int ready_fd)
{
	const struct recording_options *options = session->options;
	char *own_path = realpath("/proc/self/exe", NULL);
	char *arguments[] = { AGENT_NAME,
			      xasprintf("--output=%s", session->folder),
			      xasprintf("--pid=%llu", session->command ?: (long long)options->pid),
			      xasprintf("--hz=%.17g", options->hz),
			      xasprintf("--ready-fd=%d", dup(ready_fd)),
			      "--no-config",
			      "--window=1h",
			      "--cpu-budget=100%",
			      "--ring-size=32M",
			      "--stack-size=1M",
			      "--quiet",
			      options->allow_unsafe_kernel ? "--allow-unsafe-kernel" : NULL,
			      NULL };

	/* Ctrl-C is for the command: the agent has to see it out. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	/* A service manager that waits for this command must not hear from its agent. */
	unsetenv("NOTIFY_SOCKET");
	if (own_path)
		execv(xasprintf("%s/" AGENT_NAME, dirname(own_path)), arguments);
	execvp(AGENT_NAME, arguments);
	_exit(EXIT_CANNOT_RUN);
}

static int start_agent(struct session *session, struct error *error)
{
	int ready[2];
	char byte;

	if (pipe2(ready, O_CLOEXEC))
		return error_from_errno(error, "cannot make a pipe");
	AUTO_CLOSE int ready_fd = ready[0];
	pid_t child = fork();
	if (!child)
		exec_agent(session, ready[1]);
	int err = child < 0 ? error_from_errno(error, "cannot start a process") : 0;
	close(ready[1]);
	session->agent = MAX(child, 0);
	if (err || read(ready_fd, &byte, 1) == 1)
		return err;
	if (end_child(&session->agent, 0) == W_EXITCODE(EXIT_CANNOT_RUN, 0))
		return error_set(error, -ENOENT,
				 "cannot find " AGENT_NAME " beside this program or on the PATH");
	return error_set(error, -EIO, "nothing was recorded: the agent could not start");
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

static int add_window(const char *path, struct profile *sum, struct error *error)
{
	AUTO_CLEAR(buf) struct buf packed = {}, plain = {};
	AUTO(profile) struct profile *window = NULL;

	int err = file_read(path, LIMIT_WINDOW_BYTES, &packed, error);
	if (err)
		return err;
	if (compress_expand(packed.data, packed.size, LIMIT_WINDOW_EXPANDED_BYTES, &plain))
		return error_set(error, -EBADMSG, "the agent wrote a damaged window");
	err = pprof_decode(plain.data, plain.size, sum->period_ns, &window, error);
	if (!err)
		profile_merge(sum, window);
	return err;
}

DEFINE_AUTO(listing, DIR, closedir)

static int read_windows(const struct session *session, struct profile **out, struct error *error)
{
	AUTO_FREE char *binaries = xasprintf("%s/" WIRE_FOLDER_BINARIES, session->folder);
	AUTO(profile) struct profile *sum = profile_new();
	AUTO(listing) DIR *listing = opendir(session->folder);
	int err = listing ? 0 : error_from_errno(error, "cannot read %s", session->folder);

	sum->period_ns = (int64_t)(NS_PER_S / session->options->hz);
	for (struct dirent *file; listing && !err && (file = readdir(listing));) {
		AUTO_FREE char *path = xasprintf("%s/%s", session->folder, file->d_name);

		if (text_ends_with(path, WIRE_FOLDER_WINDOW_SUFFIX))
			err = add_window(path, sum, error);
	}
	return err ?: symbolize_local(sum, binaries, &session->options->symbols, out, error);
}

static int open_session(struct session *session, struct error *error)
{
	AUTO_FREE char *folder = xasprintf("%s/stackshift-record-XXXXXX",
					   getenv("TMPDIR") ?: "/tmp");

	sigemptyset(&session->awaited);
	sigaddset(&session->awaited, SIGINT);
	sigaddset(&session->awaited, SIGTERM);
	sigaddset(&session->awaited, SIGCHLD);
	sigprocmask(SIG_BLOCK, &session->awaited, &session->original_mask);
	if (!mkdtemp(folder))
		return error_from_errno(error, "cannot create %s", folder);
	session->folder = MOVE(folder);
	return 0;
}

int recording_make(const struct recording_options *options, struct profile **out, int *status,
		   struct error *error)
{
	AUTO_CLEAR(session) struct session session = { options, .start_fd = -1, .failure_fd = -1 };

	int err = open_session(&session, error);
	if (!err && options->command)
		err = fork_command(&session, error);
	if (!err)
		err = start_agent(&session, error);
	if (!err && options->command)
		err = release_command(&session, error);
	if (err)
		return err;

	*status = options->command ? await_command(&session) : 0;
	if (!options->command)
		await_process(&session);
	if (end_child(&session.agent, SIGTERM))
		return error_set(error, -EIO, "the agent failed, so the recording is not whole");
	/* A second Ctrl-C that came with the first must not cost the recording. */
	while (sigtimedwait(&session.awaited, NULL, &(struct timespec){}) > 0)
		continue;
	return read_windows(&session, out, error);
}
