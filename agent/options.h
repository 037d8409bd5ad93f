/* The agent's settings: one table for flags, the settings file and the help. */
#pragma once

#include <limits.h>

#include "agent/delivery/sender.h"
#include "agent/profiler.h"

struct options {
	struct profiler_options profiler;
	struct sender_options sender;
	const char *output, *metrics;
	bool upload_binaries, version;
	uint64_t ready_fd; /* 0 for none */
	char host_name[HOST_NAME_MAX + 1];
};

/* As settings_parse, and checks that the values make sense together. */
int options_parse(struct options *options, int argc, char **argv, struct command_line *line,
		  struct error *error);
