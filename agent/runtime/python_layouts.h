/* Where each known version of CPython keeps what the agent reads. */
#pragma once

#include <stddef.h>

#include "bpf/python.h"

/*
 * For 3.minor_version, or NULL. These are of 64-bit builds with the GIL, and a test holds them
 * against each version's own headers.
 */
static inline const struct python_layout *python_layout_of(unsigned minor_version)
{
	/* clang-format off */
	static const struct python_layout layouts[] = {
	/*                                 thread        cframe  frame              code                string */
		{ 10, PYTHON_ENTRIES_ALL,      176, 48, 24,  0,  8,  32, 24,  0, 0, 40,  40, 104, 112, 176,  48, 72 },
		{ 11, PYTHON_ENTRIES_MARKED,   152, 56,  0,  8, 16,  32, 48, 68, 1, 72,  72, 112, 128, 184,  48, 72 },
		{ 12, PYTHON_ENTRIES_ON_STACK, 136, 56,  0,  0,  8,   0,  8, 70, 3, 72,  68, 112, 128, 192,  40, 56 },
		{ 13, PYTHON_ENTRIES_ON_STACK, 152,  0, 72,  0,  0,   0,  8, 70, 3, 72,  68, 112, 128, 200,  40, 56 },
		{ 14, PYTHON_ENTRIES_ON_STACK, 152,  0, 72,  0,  0,   0,  8, 74, 3, 80,  68, 112, 128, 208,  40, 56 },
	};
	/* clang-format on */

	for (size_t i = 0; i < sizeof(layouts) / sizeof(*layouts); i++)
		if (layouts[i].minor_version == minor_version)
			return &layouts[i];
	return NULL;
}
