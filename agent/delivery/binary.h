/*
 * A sampled binary on its way out. Open descriptors keep it readable whatever happens to its path.
 */
#pragma once

#include "agent/process/mappings.h"

struct binary {
	char build_id[BUILD_ID_TEXT_SIZE];
	char *path; /* as its process saw it */
	int fd;
	int debug_fd; /* negative unless the host has a separate debug file for it */
	int64_t offered_ns;
	bool is_sent; /* so that only its debug file is left */
};

/* NULL if the file can no longer be reached through that thread. */
struct binary *binary_open(const struct mapping *mapping, struct task task);
void binary_free(struct binary *binary);
DEFINE_AUTO(binary, struct binary, binary_free)
