#include "detector/experiment/job.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "detector/experiment/console.h"

#define READ_BYTES 65536
/* More than a pipe holds: whatever still writes after that has outlived SIGKILL. */
#define LAST_READS 32

/* Most programs hold their output back unless it goes to a terminal, and a marker is timed. */
static bool open_terminal(int ends[2])
{
	AUTO_CLOSE int near = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	struct termios modes;
	char name[64];

	if (near < 0 || grantpt(near) || unlockpt(near) || ptsname_r(near, name, sizeof(name)))
		return false;
	ends[1] = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (ends[1] < 0)
		return false;
	if (!tcgetattr(ends[1], &modes)) {
		cfmakeraw(&modes);
		tcsetattr(ends[1], TCSANOW, &modes);
	}
	ends[0] = near;
	near = -1;
	return true;
}

static int fork_keeper(struct job *job, const struct keeper_order *order)
{
	int control[2], output[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control))
		return -errno;

	AUTO_CLOSE int near_control = control[0], far_control = control[1];
	if (!(job->transcript.marker && open_terminal(output)) && pipe2(output, O_CLOEXEC))
		return -errno;

	AUTO_CLOSE int near_output = output[0], far_output = output[1];
	pid_t child = fork();
	if (!child)
		keeper_run(order, far_control, far_output);
	if (child < 0)
		return -errno;
	fcntl(near_output, F_SETFL, O_NONBLOCK);
	job->keeper = child;
	job->control_fd = near_control;
	job->output_fd = near_output;
	near_control = near_output = -1;
	return 0;
}

static int receive_report(struct job *job)
{
	ssize_t size =
		TEMP_FAILURE_RETRY(recv(job->control_fd, &job->report, sizeof(job->report), 0));

	return size == sizeof(job->report) ? job->report.err : -ECHILD;
}

int job_prepare(struct job *job, const struct keeper_order *order, struct error *error)
{
	int err = fork_keeper(job, order) ?: receive_report(job);

	if (err)
		return error_set(error, err, "cannot start a shell in %s: %s", order->folder ?: ".",
				 strerror(-err));
	return 0;
}

void job_start(struct job *job)
{
	send(job->control_fd, "", 1, MSG_NOSIGNAL);
}

void job_stop(struct job *job)
{
	shutdown(job->control_fd, SHUT_WR);
}

void job_clear(struct job *job)
{
	if (job->keeper) {
		job_stop(job);
		fd_close(&job->control_fd);
		fd_close(&job->output_fd);
		TEMP_FAILURE_RETRY(waitpid(job->keeper, NULL, 0));
	}
	transcript_clear(&job->transcript);
	*job = (struct job){};
}

static bool read_output(struct job *job)
{
	char data[READ_BYTES];
	ssize_t size = read(job->output_fd, data, sizeof(data));

	if (size > 0)
		transcript_add(&job->transcript, data, (size_t)size, clock_monotonic_ns());
	return size > 0;
}

static int take_end(struct job *job, struct error *error)
{
	for (int i = 0; i < LAST_READS && read_output(job); i++)
		continue;
	transcript_finish(&job->transcript);
	job->has_ended = true;
	if (receive_report(job))
		return error_set(error, -ECHILD, "lost the process that watched over it");
	return 0;
}

int job_advance(struct job *job, struct job *other, int64_t deadline_ns, struct error *error)
{
	struct job *jobs[] = { job, other };
	struct pollfd watched[1 + 2 * ARRAY_SIZE(jobs)] = { { console_interrupt_fd(), POLLIN } };
	int64_t left_ns = deadline_ns - clock_monotonic_ns();
	int err = 0;

	if (left_ns <= 0)
		return error_set(error, -ETIMEDOUT, "timed out");
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		bool is_live = jobs[i] && jobs[i]->keeper && !jobs[i]->has_ended;

		watched[1 + 2 * i] = (struct pollfd){ is_live ? jobs[i]->output_fd : -1, POLLIN };
		watched[2 + 2 * i] = (struct pollfd){ is_live ? jobs[i]->control_fd : -1, POLLIN };
	}
	ppoll(watched, ARRAY_SIZE(watched),
	      &(struct timespec){ left_ns / NS_PER_S, left_ns % NS_PER_S }, NULL);
	if (watched[0].revents)
		return console_check(error);
	for (size_t i = 0; !err && i < ARRAY_SIZE(jobs); i++) {
		if (jobs[i] && watched[1 + 2 * i].revents)
			read_output(jobs[i]);
		if (jobs[i] && watched[2 + 2 * i].revents)
			err = take_end(jobs[i], error);
	}
	return err;
}

int job_finish(struct job *job, struct job *other, int64_t deadline_ns, struct error *error)
{
	int err = 0;

	while (!err && !job->has_ended)
		err = job_advance(job, other, deadline_ns, error);
	return err;
}

int job_check(const struct job *job, struct error *error)
{
	int status = job->report.status;

	if (!status || job->report.was_stopped)
		return 0;
	if (WIFSIGNALED(status))
		return error_set(error, -ENOEXEC, "was ended by a signal: %s",
				 strsignal(WTERMSIG(status)));
	return error_set(error, -ENOEXEC, "failed with status %d", WEXITSTATUS(status));
}

int64_t job_deadline(double seconds)
{
	return clock_monotonic_ns() + (int64_t)(MIN(seconds, INT32_MAX) * NS_PER_S);
}
