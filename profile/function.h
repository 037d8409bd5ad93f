/* A function as it is stored: what a frame becomes once it is named. */
#pragma once

#include <stdint.h>

#include "base/hash.h"

/* No string is NULL. */
struct function {
	uint64_t id;
	const char *name;    /* source-level and qualified, without compiler suffixes */
	const char *variant; /* see struct profile_frame */
	const char *file;
	const char *module; /* the binary's file name, without folders */
	uint32_t line;
	uint32_t flags; /* FRAME_FLAG_KERNEL, FRAME_FLAG_UNNAMED */
};

/* File and module take no part, so a function that moves keeps its history. */
static inline uint64_t function_id(const char *name, const char *variant)
{
	return hash_text(variant, hash_text(name, 0));
}
