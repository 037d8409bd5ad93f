/* What the agent needs of the host. Each error names what is missing and how to get it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct kernel_version {
	int major, minor, patch;
};

/*
 * The upstream version, from `uname -r`, `uname -v` and Ubuntu's /proc/version_signature (NULL if
 * absent). Debian and Ubuntu keep a patch level of 0 in the first.
 */
struct kernel_version kernel_version_parse(const char *release, const char *build,
					   const char *signature);
struct kernel_version kernel_version_running(void);
bool kernel_version_is_too_old(struct kernel_version version);
/* Whether reading user memory in an interrupt can deadlock this kernel. */
bool kernel_version_can_freeze(struct kernel_version version);

/* Whether it is in this thread's effective set. */
bool requirements_have_capability(int capability);
/* Everything that can be known before the program is loaded. */
int requirements_check(bool allow_unsafe_kernel, struct error *error);
/* Each returns err, which came from loading the program or from perf_event_open. */
int requirements_explain_bpf(int err, struct error *error);
int requirements_explain_perf(int err, struct error *error);
