/* The running agent: its parts put together, its signals, and its word to the service manager. */
#pragma once

#include "agent/options.h"

/* Samples until it is stopped, and returns the exit status. SIGHUP parses argv again. */
int service_run(const struct options *options, const struct usage *usage, int argc, char **argv);
