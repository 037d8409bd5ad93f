#include "detector/predict/training_options.h"

#include "detector/predict/limits.h"
#include "detector/predict/model.h"

static int parse_kinds(const char *text, void *field, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(text);
	uint32_t kinds = 0;

	for (char *rest = copy, *name; (name = strsep(&rest, ", "));) {
		if (*name && model_kind_of(name) == MODEL_COUNT)
			return error_set(error, -EINVAL,
					 "'%.60s' is not bow, opaque, size, structure or syntax",
					 name);
		kinds |= *name ? 1u << model_kind_of(name) : 0;
	}
	*(uint32_t *)field = kinds;
	return 0;
}

static int parse_context(const char *text, void *field, struct error *error)
{
	uint64_t *lines = field;

	if (parse_count(text, lines, NULL) || !*lines || *lines > MAX_CONTEXT_LINES)
		return error_set(error, -EINVAL, "'%.60s' is not from 1 to %d", text,
				 MAX_CONTEXT_LINES);
	return 0;
}

#define FIELD(name) offsetof(struct training_options, name)
const struct setting training_settings[] = {
	{ "models", parse_kinds, FIELD(kinds), "bow,opaque,structure,syntax",
	  "which to train, beside size", "LIST" },
	{ "split-at", parse_split, FIELD(parts.test), "0.8",
	  "where test rows begin: a time, or the fraction before them", "WHEN" },
	{ "validate-at", parse_split, FIELD(parts.validation), "0.75",
	  "where validation rows begin, among those before the test rows", "WHEN" },
	{ "recall", parse_fraction, FIELD(recall), "0.95",
	  "the share of regressions that the filter is to keep" },
	{ "context", parse_context, FIELD(context_lines), NULL,
	  "lines of context, from 1 to 7; the best of them if not given", "N" },
	{ "half-life", parse_seconds, FIELD(half_life_s), NULL,
	  "a row that is this much older counts half as much, such as 90d" },
	{ "trees", parse_count, FIELD(trees), "100", "in each random forest" },
	{ "seed", parse_count, FIELD(seed), "1", "the same data and seed give the same model" },
	{ "threads", parse_count, FIELD(threads), NULL, "one for each CPU if not given" },
	{},
};

int training_options_check(const struct training_options *options, struct error *error)
{
	if (!options->trees || options->trees > LIMIT_TREES)
		return error_set(error, -EINVAL, "--trees must be from 1 to %u", LIMIT_TREES);
	if (!options->recall)
		return error_set(error, -EINVAL, "--recall must be above 0");
	if (options->parts.test.is_time && options->parts.validation.is_time &&
	    options->parts.validation.time >= options->parts.test.time)
		return error_set(error, -EINVAL, "--validate-at must be before --split-at");
	return 0;
}
