/*
 * The Go functions at which a stack ends although the frame pointer goes on: a new thread has its
 * parent's, and the scheduler that of a goroutine which may be running elsewhere.
 */
#pragma once

#include "agent/process/image.h"

/* By the runtime's own table, of Go 1.18 or later. address is the file's own. */
bool go_is_root(struct image *image, uint64_t address);
