/*
 * The process that runs one shell command for a job, adds up what all its descendants used, and
 * leaves none of them behind, not even if the job's own process is killed.
 *
 * It sends a report when the command is ready, starts it on receiving a byte, stops it at the end
 * of the stream, and sends another report when all is over.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct keeper_report {
	int err;
	pid_t shell;	  /* the command's processes are this one and its descendants */
	int status;	  /* the shell's, as from waitpid */
	bool was_stopped; /* before the shell had ended */
	int64_t start_ns, end_ns;
	int64_t cpu_ns;
	int64_t peak_bytes; /* resident in the largest process */
};

struct keeper_order {
	const char *command;
	const char *folder;		 /* a scratch work tree, or NULL for the present folder */
	void (*amend_environment)(void); /* may be NULL */
};

/* For a child that was just forked. */
__attribute__((noreturn)) void keeper_run(const struct keeper_order *order, int control_fd,
					  int output_fd);
