#include "detector/predict/model.h"

#include <math.h>

#include "detector/predict/limits.h"

#define CATEGORIES ((1u << SOURCE_COUNT) - (1u << FIRST_CATEGORY))
#define SYNTAX (1u << SOURCE_SYNTAX | 1u << SOURCE_CALLEE)

const struct model_recipe model_recipes[MODEL_COUNT] = {
	[MODEL_SIZE] = { "size", &size_learner, 1u << SOURCE_SIZE },
	[MODEL_OPAQUE] = { "opaque", &boosting_learner,
			   1u << SOURCE_SIZE | 1u << SOURCE_EXTENT | CATEGORIES },
	[MODEL_BOW] = { "bow", &forest_learner, 0, true },
	[MODEL_SYNTAX] = { "syntax", &forest_learner, SYNTAX, true },
	[MODEL_STRUCTURE] = { "structure", &forest_learner, SYNTAX | 1u << SOURCE_PRODUCTION,
			      true },
};

enum model_kind model_kind_of(const char *name)
{
	enum model_kind kind = 0;

	while (kind < MODEL_COUNT && strcmp(name, model_recipes[kind].name) != 0)
		kind++;
	return kind;
}

const char *standing_name(enum standing standing)
{
	static const char *const names[] = { "too_few_regressions", "chance", "better_than_chance",
					     "better_than_size" };

	return names[standing];
}

void model_clear(struct model *model)
{
	LIST_EACH(generation, &model->generations)
		model_recipes[model->kind].learner->free(generation->state);
	free(model->generations.items);
	free(model->regression_scores.items);
	*model = (struct model){};
}

void model_set_clear(struct model_set *set)
{
	for (enum model_kind kind = 0; kind < MODEL_COUNT; kind++)
		model_clear(&set->models[kind]);
	memory_clear(&set->learned);
	strtab_clear(&set->names);
}

static void drop_lightest(struct model *model)
{
	struct generation *items = model->generations.items, *lightest = items;

	LIST_EACH(generation, &model->generations)
		lightest = generation->weight < lightest->weight ? generation : lightest;
	model_recipes[model->kind].learner->free(lightest->state);
	model->generations.count--;
	memmove(lightest, lightest + 1,
		(size_t)(items + model->generations.count - lightest) * sizeof(*lightest));
}

void model_take_in(struct model *model, struct model *fresh, float weight)
{
	float total = 0;

	model->kind = fresh->kind;
	if (model->generations.count == LIMIT_GENERATIONS)
		drop_lightest(model);
	LIST_EACH(generation, &model->generations)
		total += generation->weight;
	LIST_EACH(generation, &model->generations)
		generation->weight = total ? generation->weight / total * (1 - weight) : 0;
	*LIST_ADD(&model->generations) = (struct generation){ fresh->generations.items->state,
							      weight };
	fresh->generations.count = 0;
}

void model_score(const struct model *model, const struct example *examples, size_t count,
		 float *out)
{
	AUTO_FREE float *scores = xcalloc(count, sizeof(*scores));

	memset(out, 0, count * sizeof(*out));
	LIST_EACH(generation, &model->generations) {
		model_recipes[model->kind].learner->score(generation->state, examples, count,
							  scores);
		for (size_t i = 0; i < count; i++)
			out[i] = fminf(out[i] + generation->weight * scores[i], 1);
	}
}

static bool is_better(const struct model *model, const struct model *best)
{
	if (model->standing != best->standing)
		return model->standing > best->standing;
	if (best->kind == MODEL_SIZE && best->standing == STANDING_NO_BETTER)
		return false;
	return model->merit > best->merit;
}

const struct model *model_set_choose(const struct model_set *set, bool has_production)
{
	const struct model *best = &set->models[MODEL_SIZE];

	for (const struct model *model = best + 1; model < set->models + MODEL_COUNT; model++)
		if (model->generations.count && (has_production || !model->needs_production) &&
		    is_better(model, best))
			best = model;
	return best;
}

double model_highest_recall(const struct model *model)
{
	return (double)model->regression_scores.count /
	       (double)(model->regression_scores.count + 1);
}

/* A new regression falls below the k-th lowest of n known ones with probability k / (n + 1). */
float model_threshold_for_recall(const struct model *model, double recall)
{
	size_t count = model->regression_scores.count;
	size_t rank = (size_t)((1 - recall) * (double)(count + 1) + 1e-9);

	if (!count)
		return 0;
	return rank ? model->regression_scores.items[MIN(rank, count) - 1] :
		      fminf(model->regression_scores.items[0], model->threshold);
}
