#include "detector/source/subprocess.h"

#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define READ_BYTES 65536
/* The wait between looks at the child grows from the first to the second. */
#define SHORTEST_PAUSE_US 200
#define LONGEST_PAUSE_US 20000

static bool is_overridden(const char *variable, const char *const *settings)
{
	size_t length = strcspn(variable, "=");

	for (; settings && *settings; settings++)
		if (strcspn(*settings, "=") == length && !strncmp(*settings, variable, length))
			return true;
	return false;
}

static const char **make_environment(const char *const *settings)
{
	LIST(const char *) variables = {};

	for (char **variable = environ; variable && *variable; variable++)
		if (!is_overridden(*variable, settings))
			*LIST_ADD(&variables) = *variable;
	for (; settings && *settings; settings++)
		if (strchr(*settings, '='))
			*LIST_ADD(&variables) = *settings;
	*LIST_ADD(&variables) = NULL;
	return variables.items;
}

/* A session of its own has no terminal to prompt on, and can be killed as a whole. */
static int spawn(const struct subprocess *subprocess, const int streams[3], pid_t *pid)
{
	AUTO_FREE const char **environment = make_environment(subprocess->settings);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++)
		posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
	posix_spawn_file_actions_addclosefrom_np(&actions, 3);

	int err = posix_spawnp(pid, subprocess->argv[0], &actions, &attributes,
			       (char *const *)subprocess->argv, (char *const *)environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -err;
}

static int wait_for(pid_t pid, int timeout_s, int *status)
{
	int64_t deadline = clock_monotonic_ns() + timeout_s * NS_PER_S;

	for (unsigned pause_us = SHORTEST_PAUSE_US; clock_monotonic_ns() < deadline;
	     pause_us = MIN(pause_us + pause_us / 4, LONGEST_PAUSE_US)) {
		pid_t ended = waitpid(pid, status, WNOHANG);

		if (ended)
			return ended < 0 ? -errno : 0;
		usleep(pause_us);
	}
	kill(-pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, status, 0));
	return -ETIMEDOUT;
}

static void read_stream(int fd, struct buf *out)
{
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, buf_reserve(out, READ_BYTES), READ_BYTES, at)) > 0;
	     at += size)
		out->size += (size_t)size;
}

static int report_failure(const char *program, int complaints, struct error *error)
{
	AUTO_CLEAR(buf) struct buf text = {};
	AUTO_CLEAR(buf) struct buf joined = {};

	read_stream(complaints, &text);
	char *rest = buf_text(&text);
	for (char *line; (line = text_next_line(&rest));)
		if (*(line = text_trim(line)))
			buf_printf(&joined, " %s", line);
	return error_set(error, -EIO, "%s failed:%s", program,
			 joined.size ? buf_text(&joined) : " it gave no reason");
}

int subprocess_run(const struct subprocess *subprocess, struct buf *out, struct error *error)
{
	const char *program = subprocess->argv[0];
	AUTO_CLOSE int input = memfd_create("input", MFD_CLOEXEC);
	AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
	AUTO_CLOSE int complaints = memfd_create("complaints", MFD_CLOEXEC);
	int status = 0;
	pid_t pid;

	if (input < 0 || output < 0 || complaints < 0 ||
	    fd_write_all(input, subprocess->input, subprocess->input_size) ||
	    lseek(input, 0, SEEK_SET) < 0)
		return error_from_errno(error, "cannot prepare to run %s", program);

	int err = spawn(subprocess, (int[]){ input, output, complaints }, &pid);
	if (err == -ENOENT)
		return error_set(error, err, "%s is not installed", program);
	if (!err)
		err = wait_for(pid, subprocess->timeout_s, &status);
	if (err == -ETIMEDOUT)
		return error_set(error, err, "%s did not finish within %d s", program,
				 subprocess->timeout_s);
	if (err)
		return error_set(error, err, "cannot run %s: %s", program, strerror(-err));
	if (status)
		return report_failure(program, complaints, error);
	if (out)
		read_stream(output, out);
	return 0;
}
