/* Cuts a profile into slices: one call tree for each release of each service. */
#pragma once

#include "profile/naming.h"
#include "store/windows.h"

/* Fills in the window's slices. The samples of group g go to the one at slice_of_group[g]. */
void slices_fill(struct window *window, struct naming *naming, const uint32_t *slice_of_group);
void window_clear(struct window *window);

/* What stands for the window id of a profile that has none; labels holds all else that counts. */
struct hash128 slices_content_id(const struct profile *profile, uint64_t labels);
