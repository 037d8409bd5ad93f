/* Which service and release a process belongs to. docs/agent.md gives the order of the sources. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "agent/process/image.h"
#include "base/settings.h"

struct identity_options {
	const char *service, *release;
	struct string_list rules, excluded;
};

/* What a process inherits at fork and may change at exec. Counted references share it. */
struct surroundings {
	size_t references;
	struct claim otel, datadog;
	char *cgroup;
	bool is_provisional; /* there were no variables, which execve may yet be laying out */
};

/* NULL if the thread is gone, or so new that it has no environment yet. */
struct surroundings *surroundings_read(pid_t tid);
/* Both accept NULL. */
struct surroundings *surroundings_hold(struct surroundings *surroundings);
void surroundings_release(struct surroundings *surroundings);

#define IDENTITY_SOURCE_SIZE 32

struct identity {
	struct claim claim;
	/* One word, or SERVICE_SOURCE+RELEASE_SOURCE where they differ. */
	char source[IDENTITY_SOURCE_SIZE];
	bool is_excluded;
};

struct namer;

/* Fails if a rule is malformed. options has to outlive the namer. */
int namer_new(const struct identity_options *options, struct namer **out, struct error *error);
void namer_free(struct namer *namer);
DEFINE_AUTO(namer, struct namer, namer_free)

/* False if the flags say it all, so that no environment needs to be read. */
bool namer_needs_surroundings(const struct namer *namer);

/* Any of these may be NULL. */
struct identity_facts {
	const char *path;
	const struct image *executable;
	const struct surroundings *surroundings;
	const char *kernel_release; /* only for the kernel's own threads */
};

/* Free the result with claim_clear(&out->claim). */
void namer_identify(const struct namer *namer, const struct identity_facts *facts,
		    struct identity *out);
