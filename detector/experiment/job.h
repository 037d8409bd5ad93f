/* One run of a shell command under a keeper, with its output. */
#pragma once

#include "detector/experiment/keeper.h"
#include "detector/experiment/transcript.h"

/* All zeros is no job. Clearing one ends its processes and waits for that. */
struct job {
	struct transcript transcript; /* set it up before job_prepare */
	struct keeper_report report;
	bool has_ended;

	pid_t keeper;
	int control_fd, output_fd;
};

/* Afterwards report.shell is known. */
int job_prepare(struct job *job, const struct keeper_order *order, struct error *error);
void job_start(struct job *job);
/* Asks for SIGTERM, and SIGKILL if that does not do. */
void job_stop(struct job *job);
void job_clear(struct job *job);

/*
 * Waits until either job has printed something or ended; `other` may be NULL. -EINTR after Ctrl-C,
 * and -ETIMEDOUT at the deadline on the monotonic clock.
 */
int job_advance(struct job *job, struct job *other, int64_t deadline_ns, struct error *error);
/* Advances until `job` has ended. */
int job_finish(struct job *job, struct job *other, int64_t deadline_ns, struct error *error);
/* Of one that has ended: 0 if it succeeded or was stopped, or else -ENOEXEC and how it failed. */
int job_check(const struct job *job, struct error *error);
/* That many seconds from now. */
int64_t job_deadline(double seconds);
