/*
 * A CPU profile in memory: distinct stacks with their sample counts and CPU time.
 *
 * Strings, modules, frames and groups are stored once and referred to by number; adding an equal
 * one returns the number it already has. Fields named like text are numbers in `strings`.
 */
#pragma once

#include <stdbool.h>

#include "base/hash.h"
#include "base/strtab.h"

struct profile_module {
	uint32_t path;
	uint32_t build_id; /* hexadecimal: the GNU build id, or else a hash of the content */
};

/* These values are on the wire. */
enum frame_flag {
	FRAME_FLAG_KERNEL = 1,
	FRAME_FLAG_INLINED = 2, /* into the frame before it */
	FRAME_FLAG_UNNAMED = 4, /* no symbol is known; the name is module and function start */
};

/* Either an address that waits for a name (name is 0), or a named function. */
struct profile_frame {
	uint64_t offset;	 /* in the module's file; inside the call for a return address */
	uint64_t function_start; /* likewise; 0 if unknown */
	uint32_t module;	 /* position in modules plus one; 0 for none */
	uint32_t name;
	uint32_t variant; /* the file or parameters, where they tell two of one name apart */
	uint32_t file;
	uint32_t line; /* where the function starts, or failing that any line in it */
	uint32_t flags;
};

/* Whose samples these are. Any field may be empty. */
struct profile_group {
	uint32_t service, release;
	uint32_t source;   /* what answered for service and release */
	uint32_t build_id; /* of the main executable */
	uint32_t commit;   /* only if the program itself states it */
};

struct profile_sample {
	uint32_t group;
	uint32_t depth;
	size_t first; /* in stack_frames */
	uint64_t count;
	uint64_t cpu_ns;
};

struct profile_counter {
	uint32_t name;
	uint64_t value;
};

struct profile {
	struct hash128 window_id; /* all zeros unless this is an agent's window */
	uint32_t host;
	int64_t start_ns, duration_ns; /* 0 if unknown */
	int64_t period_ns;	       /* the nominal time between samples; 0 if unknown */

	struct strtab strings;
	LIST(struct profile_module) modules;
	LIST(struct profile_frame) frames;
	LIST(struct profile_group) groups;
	LIST(struct profile_sample) samples;
	LIST(uint32_t) stack_frames;
	LIST(struct profile_counter) counters;
	struct idmap module_index, frame_index, group_index, sample_index;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_AUTO(profile, struct profile, profile_free)

/* A hint that about so many more are coming. */
void profile_reserve(struct profile *profile, size_t frames, size_t samples);
/* Returns the value for profile_frame.module. */
uint32_t profile_add_module(struct profile *profile, const char *path, const char *build_id);
uint32_t profile_add_frame(struct profile *profile, const struct profile_frame *frame);
/* For a frame that is known to be new and is never added again, which spares the search. */
uint32_t profile_add_distinct_frame(struct profile *profile, const struct profile_frame *frame);
/* A frame that has only a name. */
uint32_t profile_add_named_frame(struct profile *profile, const char *name);
uint32_t profile_add_group(struct profile *profile, const struct profile_group *group);
/* frames holds frame numbers, the root first. Adds to the sums of an equal stack of that group. */
void profile_add_sample(struct profile *profile, uint32_t group, const uint32_t *frames,
			size_t depth, uint64_t count, uint64_t cpu_ns);
void profile_count(struct profile *profile, const char *counter, uint64_t amount);
uint64_t profile_counter(const struct profile *profile, const char *counter);

static inline const char *profile_text(const struct profile *profile, uint32_t string)
{
	return strtab_get(&profile->strings, string);
}

static inline const uint32_t *profile_stack(const struct profile *profile,
					    const struct profile_sample *sample)
{
	return sample->depth ? profile->stack_frames.items + sample->first : NULL;
}
