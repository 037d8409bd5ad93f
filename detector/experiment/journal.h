/*
 * What an unfinished bisection has measured, so that the same command goes on from there. It is the
 * JSON {version, ends, commits} in CACHE/bisections/, named by all that bears on the measurements.
 * A failed build is not kept, since its cause may have been mended.
 */
#pragma once

#include "base/json.h"
#include "detector/experiment/range.h"
#include "detector/experiment/workshop.h"

#define JOURNAL_VERSION 1

/* For the caller to free. */
char *journal_path(const struct range *range, const struct workshop *workshop,
		   const struct lab_options *lab);
/* *ends is the comparison of good and bad, and stays NULL if there is nothing to go on from. */
int journal_read(const char *path, struct range *range, json_t **ends, struct error *error);
int journal_write(const char *path, const struct range *range, json_t *ends, struct error *error);
