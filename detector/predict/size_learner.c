/* The baseline: the more lines changed, the riskier. It has nothing to learn. */
#include "detector/predict/learner.h"

/* A change of this many lines scores one half. */
#define MIDDLING_LINES 10.0

static int size_fit(const struct lesson *lesson, void **state, struct error *error)
{
	*state = NULL;
	return 0;
}

static void size_score(const void *state, const struct example *examples, size_t count, float *out)
{
	for (size_t i = 0; i < count; i++) {
		double lines = 0;

		for (uint32_t at = 0; at < examples[i].term_count; at++)
			if (examples[i].terms[at].source == SOURCE_SIZE)
				lines = examples[i].terms[at].value;
		out[i] = (float)(lines / (lines + MIDDLING_LINES));
	}
}

static void size_write(const void *state, const struct strtab *names, struct buf *out)
{
}

static void *size_read(struct cursor *in, struct strtab *names)
{
	return NULL;
}

const struct learner size_learner = { size_fit, size_score, NULL, size_write, size_read, free };
