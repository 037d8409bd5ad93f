/* What training leaves behind and prediction uses: the models, and how far each can be trusted. */
#pragma once

#include "base/settings.h"
#include "detector/predict/learner.h"

/* The simplest first, which settles ties. The names are stored, not these numbers. */
enum model_kind { MODEL_SIZE, MODEL_OPAQUE, MODEL_BOW, MODEL_SYNTAX, MODEL_STRUCTURE, MODEL_COUNT };

struct model_recipe {
	const char *name;
	const struct learner *learner;
	uint32_t sources; /* beside the words */
	bool reads_words;
};

extern const struct model_recipe model_recipes[MODEL_COUNT];
/* MODEL_COUNT if none has that name. */
enum model_kind model_kind_of(const char *name);

/* What the held-out parts showed of one model. The values are stored. */
enum standing {
	STANDING_UNKNOWN,   /* there were too few regressions to tell */
	STANDING_CHANCE,    /* it is not shown to beat chance */
	STANDING_NO_BETTER, /* it beats chance, but is not shown to beat size */
	STANDING_BETTER,
};

/* As the JSON has it. */
const char *standing_name(enum standing standing);

/* One training's result. A continued model has several, whose scores are averaged by weight. */
struct generation {
	void *state;
	float weight;
};

struct model {
	enum model_kind kind;
	LIST(struct generation) generations; /* the oldest first; none if it was not trained */
	enum standing standing;
	bool needs_production;
	/* From the validation part: */
	float threshold, merit;
	LIST(float) regression_scores; /* rising */
	/* From the test part; negative if unknown. */
	float roc_auc, precision, recall;
};

/* All zeros is empty. */
struct model_set {
	struct model models[MODEL_COUNT];
	bool reads_sources; /* whole functions were parsed, and not just the lines of the diffs */
	struct memory learned;
	struct strtab names; /* of the terms */
};

void model_set_clear(struct model_set *set);
void model_clear(struct model *model);
/* Moves fresh's only generation into model, where the earlier ones share the rest of the weight. */
void model_take_in(struct model *model, struct model *fresh, float weight);
void model_score(const struct model *model, const struct example *examples, size_t count,
		 float *out);
/*
 * The one to predict with: of those with the highest standing, the best on the validation part.
 * Size is preferred to any that is no better.
 */
const struct model *model_set_choose(const struct model_set *set, bool has_production);
/* The most that its validation part has enough regressions to aim at. */
double model_highest_recall(const struct model *model);
/*
 * The highest threshold that is expected to keep that share of future regressions at or above it.
 * Past the highest recall, it is that of the lowest known one, or the usual one if that is lower.
 */
float model_threshold_for_recall(const struct model *model, double recall);
