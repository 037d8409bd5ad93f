/* The rules for a store's time steps, which every back end applies. */
#pragma once

#include "store/store.h"

/* Fills in the defaults, or says why no store can have it. */
int layout_choose(struct store_layout wanted, struct store_layout *out, struct error *error);
/* Fails unless each step that is wanted is the one that the store called `name` has. */
int layout_check_same(struct store_layout wanted, struct store_layout stored, const char *name,
		      struct error *error);
/* As store_expiry_period_s. */
int64_t layout_period_s(struct store_layout layout);
