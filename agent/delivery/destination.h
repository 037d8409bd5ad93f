/* Where windows and binaries go: a collector or a folder. Only the writer's thread calls these. */
#pragma once

#include "agent/delivery/binary.h"
#include "base/buf.h"

/* Embed it as the first member of a destination's own struct. */
struct destination {
	/* Takes over the binary. */
	void (*add_binary)(struct destination *destination, struct binary *binary);
	/* window is compressed pprof. */
	void (*add_window)(struct destination *destination, const struct buf *window);
	/* Finishes what it can and frees itself. False if a window was lost for good at the end. */
	bool (*close)(struct destination *destination);
};
