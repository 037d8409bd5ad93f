/* The destination of --output, laid out as schema/wire.h says. */
#pragma once

#include "agent/delivery/destination.h"
#include "agent/metrics.h"

int folder_open(const char *path, struct metrics *metrics, struct destination **out,
		struct error *error);
