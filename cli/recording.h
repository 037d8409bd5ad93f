/* A profile of one command or process, taken by an agent that is started for the purpose. */
#pragma once

#include "detector/experiment/sampling.h"

struct recording_options {
	char *const *command; /* ends with NULL; is itself NULL to sample pid instead */
	uint64_t pid;
	double duration_s; /* for pid; 0 to go on until it ends or a signal arrives */
	struct sampling_options sampling;
};

/*
 * Gives named stacks. SIGINT and SIGTERM end the command, and with it the recording. *status is the
 * command's, as from waitpid, or 0 if it was ended that way.
 */
int recording_make(const struct recording_options *options, struct profile **out, int *status,
		   struct error *error);
