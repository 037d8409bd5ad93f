/* Cuts a named profile into slices: one call tree for each release of each service. */
#pragma once

#include "profile/profile.h"
#include "store/windows.h"

/* A profile's frame as a function, whose strings belong to the profile. */
struct function slices_function(const struct profile *profile, const struct profile_frame *frame);

/*
 * Fills in the sums and trees of the window's slices. The samples of group g go to the slice at
 * slice_of_group[g], and frame f is the function function_ids[f].
 */
void slices_fill(struct window *window, const struct profile *profile,
		 const uint32_t *slice_of_group, const uint64_t *function_ids);
void window_clear(struct window *window);

/* What stands for the window id of a profile that has none; labels holds all else that counts. */
struct hash128 slices_content_id(const struct profile *profile, uint64_t labels);
