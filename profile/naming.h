/*
 * The source-level functions of a profile's frames, by the rules of profile/symbolize.h. It refers
 * to the profile and to address tables instead of copying names, which is what ingest can afford.
 */
#pragma once

#include "profile/function.h"
#include "profile/symbolize.h"

/* One of the functions that a frame stands for. */
struct naming_step {
	uint64_t function;    /* its id */
	uint32_t number;      /* among its table's functions, or else among the naming's own */
	uint32_t module : 26; /* as in struct profile_frame */
	uint32_t flags : 3;
	uint32_t is_in_table : 1, is_part : 1, lacks_symbol : 1;
};

struct naming {
	const struct profile *profile;
	LIST(struct naming_step) steps;
	/* Counts of samples, which naming_stack adds to. */
	uint64_t truncated, unnamed;

	uint32_t *
		first_steps; /* by frame, outermost first; each frame's end where the next begins */
	struct address_table **tables; /* by module */
	LIST(struct function) own;
	struct strtab texts;
	LIST(struct naming_step) stack;
};

/* The profile must outlive the result. The arguments and errors are those of symbolize(). */
int naming_new(const struct profile *profile, struct table_source *source, struct naming **out,
	       struct error *error);
void naming_free(struct naming *naming);
DEFINE_AUTO(naming, struct naming, naming_free)

/* The strings last as long as the naming. */
struct function naming_function(const struct naming *naming, const struct naming_step *step);
/* A sample's stack, root first, which lasts until the next call. Ask once for each sample. */
const struct naming_step *naming_stack(struct naming *naming, const struct profile_sample *sample,
				       size_t *depth);
