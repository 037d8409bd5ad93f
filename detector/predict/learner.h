/*
 * A way of learning. Splitting, thresholds, reports, continued training, the model file and
 * counterfactuals know only this interface, so a new kind of model is one more of these and a row
 * in detector/predict/model.c.
 */
#pragma once

#include "base/cursor.h"
#include "base/json.h"
#include "detector/predict/parts.h"

struct lesson {
	const struct part *train; /* may lack either class, or be empty */
	const float *weights;	  /* of its rows, at most 1 */
	uint32_t sources;	  /* a bit for each enum term_source that may be used */
	const struct strtab *names;
	uint64_t seed;
	unsigned trees, threads;
};

struct learner {
	/* The same lesson gives the same state, whatever its number of threads. */
	int (*fit)(const struct lesson *lesson, void **state, struct error *error);
	/* From 0 to 1, higher for a likelier regression. Several threads may call it at once. */
	void (*score)(const void *state, const struct example *examples, size_t count, float *out);
	/* May be NULL. What it relies on most, as [{name, importance}]. */
	json_t *(*explain)(const void *state, const struct strtab *names);
	void (*write)(const void *state, const struct strtab *names, struct buf *out);
	/* The bytes are untrusted. It fails the cursor if they are damaged; the state is then
	 * freed. */
	void *(*read)(struct cursor *in, struct strtab *names);
	void (*free)(void *state);
};

extern const struct learner forest_learner, boosting_learner, size_learner;
