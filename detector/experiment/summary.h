/* A finished comparison as the JSON that every report is made from. See docs/experiments.md. */
#pragma once

#include "detector/experiment/duel.h"
#include "detector/experiment/growth.h"

#define SUMMARY_VERSION 1

struct summary_source {
	const struct duel *duel;
	const struct lab *lab;
	uint64_t fleet; /* instances; 0 for none */
	/* All NULL where two commands were compared. */
	const struct commit *commits[SIDES];
	const char *repo, *cache_dir;
};

json_t *summary_make(const struct summary_source *source);
json_t *summary_of_commit(const struct commit *commit);
/* Adds a sentence to the `warnings` of a summary, or of a bisection's result. */
void summary_warn(json_t *result, const char *format, ...) __attribute__((format(printf, 2, 3)));
