/* Looking up one finding, for the questions that take an id. */
#pragma once

#include "detector/finding/view.h"

/* The finding whose id begins so, as finding_view gives it. */
int findings_find(struct store *store, const char *id, bool is_whole, json_t **out,
		  struct error *error);
/*
 * view_complete with the stored feedback and the present time, and the confirmed commit. A whole
 * one gets its history.
 */
int findings_complete(struct store *store, json_t *finding, bool is_whole,
		      const struct view_options *options, struct error *error);
