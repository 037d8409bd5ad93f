/* The agent's settings: tables for flags, the settings file and the help. */
#pragma once

#include <limits.h>

#include "agent/delivery/sender.h"
#include "agent/profiler.h"

struct options {
	struct profiler_options profiler;
	struct sender_options sender;
	const char *output, *metrics;
	bool upload_binaries;
	uint64_t ready_fd; /* 0 for none */
	char host_name[HOST_NAME_MAX + 1];
	struct command_line line; /* owns the texts */
};

#define AGENT_EXIT_ERROR 2

/* For the usage of every command that reads the agent's settings. */
extern const struct settings_home options_home;

struct options *options_new(void);
void options_free(struct options *options);
DEFINE_AUTO(options, struct options, options_free)

/* As settings_parse. `more` has the command's own flags, and may be empty. */
int options_parse(struct options *options, const struct usage *usage, struct setting_group more,
		  int argc, char **argv, struct error *error);
/* Whether the values make sense together and the credentials can be read. Changes nothing. */
int options_check(const struct options *options, struct error *error);
/* Likewise for what only a start uses, such as the processes that --pid names. */
int options_check_start(const struct options *options, struct error *error);

static inline bool options_have_destination(const struct options *options)
{
	return options->sender.url || options->output;
}
