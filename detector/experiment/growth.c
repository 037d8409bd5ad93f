#include "detector/experiment/growth.h"

#include <math.h>
#include <string.h>

#include "detector/blame/foreign.h"
#include "detector/blame/suspects_json.h"

/* Of the baseline's CPU. */
#define MIN_CHANGE 0.005
/* Thousands of functions are looked at, and runs differ by more than counting does. */
#define MIN_DEVIATIONS 4.0
#define MAX_FUNCTIONS 10
#define MAX_SUSPECTS 3

static uint64_t add_function(struct profile_pair *pair, const struct profile *profile,
			     const struct profile_frame *frame)
{
	const char *path = frame->module ?
				   profile_text(profile,
						profile->modules.items[frame->module - 1].path) :
				   "";
	struct function function = { .name = profile_text(profile, frame->name),
				     .variant = profile_text(profile, frame->variant),
				     .file = profile_text(profile, frame->file),
				     .module = basename(path),
				     .line = frame->line,
				     .flags = frame->flags & ~(uint32_t)FRAME_FLAG_INLINED };
	uint32_t next = (uint32_t)pair->functions.count;

	function.id = function_id(function.name, function.variant);
	if (idmap_add(&pair->positions, function.id, next) == next)
		*LIST_ADD(&pair->functions) = function;
	return function.id;
}

static void add_side(struct profile_pair *pair, int side, const struct profile *profile)
{
	AUTO_FREE uint64_t *ids = xcalloc(profile->frames.count, sizeof(*ids));
	struct calltree *tree = pair->trees[side] = calltree_new();

	for (size_t i = 0; i < profile->frames.count; i++)
		ids[i] = add_function(pair, profile, &profile->frames.items[i]);
	LIST_EACH(sample, &profile->samples) {
		uint32_t node = CALLTREE_ROOT;

		for (size_t i = 0; i < sample->depth; i++)
			node = calltree_child(tree, node, ids[profile_stack(profile, sample)[i]]);
		tree->nodes.items[node].self_ns += sample->cpu_ns;
		pair->samples[side] += sample->count;
	}
}

void profile_pair_init(struct profile_pair *pair, struct profile *const profiles[2])
{
	*pair = (struct profile_pair){};
	/* A function that both have is described as the later source has it. */
	add_side(pair, AFTER, profiles[AFTER]);
	add_side(pair, BEFORE, profiles[BEFORE]);
}

void profile_pair_clear(struct profile_pair *pair)
{
	calltree_cleanup(&pair->trees[BEFORE]);
	calltree_cleanup(&pair->trees[AFTER]);
	free(pair->functions.items);
	idmap_clear(&pair->positions);
}

struct inquest {
	const struct profile_pair *pair;
	double baseline_s, ratio;
	struct stack_diff diff; /* in units of the baseline's CPU */
	LIST(struct candidate) candidates;
	struct cause_list causes;
};

static void inquest_clear(struct inquest *inquest)
{
	cause_list_clear(&inquest->causes);
	free(inquest->candidates.items);
	stack_diff_clear(&inquest->diff);
}

static void consider(struct inquest *inquest, struct position position)
{
	struct weight weight = stack_diff_weigh(&inquest->diff, position);
	double exposures[] = { (double)inquest->pair->samples[BEFORE],
			       (double)inquest->pair->samples[AFTER] / inquest->ratio };
	double change = weight.all[AFTER] - weight.all[BEFORE];
	double deviations =
		fabs(poisson_contrast(weight.all[BEFORE] * exposures[BEFORE], exposures[BEFORE],
				      weight.all[AFTER] * exposures[AFTER], exposures[AFTER]));

	if (fabs(change) < MAX(MIN_CHANGE, MIN_RELATIVE_CHANGE * weight.all[BEFORE]) ||
	    deviations < MIN_DEVIATIONS)
		return;

	double reach = Z_95 * fabs(change) / deviations;
	*LIST_ADD(&inquest->candidates) = (struct candidate){
		{ subject_of(position.function, position.measure), true, .change = change,
		  .low = change - reach, .high = change + reach, .level = weight.all[BEFORE] },
		1,
		PRECEDENCE_CERTAIN,
	};
}

static void find_causes(struct inquest *inquest)
{
	const struct profile_pair *pair = inquest->pair;
	const struct history names = { .functions.count = pair->functions.count,
				       .function_index = pair->positions };
	AUTO_FREE bool *is_foreign = xcalloc(pair->functions.count + 1, sizeof(*is_foreign));

	stack_diff_build(&inquest->diff, &names, (const struct calltree *const *)pair->trees,
			 1 / inquest->ratio);
	for (uint32_t f = 0; f < pair->functions.count; f++) {
		is_foreign[f] = function_is_foreign(&pair->functions.items[f]);
		consider(inquest, (struct position){ f, MEASURE_INCLUSIVE });
		consider(inquest, (struct position){ f, MEASURE_SELF });
	}
	causes_find(&inquest->causes, &inquest->diff, inquest->candidates.items,
		    inquest->candidates.count, is_foreign, MIN_CHANGE);
}

/* Only commits with an edit that bears on the function: the rest would be the whole range. */
static json_t *find_suspects(const struct inquest *inquest, const struct cause *cause,
			     struct source_range *range)
{
	AUTO_CLEAR(suspect_list) struct suspect_list suspects = {};
	struct suspect touching[MAX_SUSPECTS];
	size_t count = 0;

	if (!range)
		return json_array();

	struct lead_list leads = leads_find(cause, &inquest->diff, inquest->pair->functions.items);
	suspects_rank(&suspects, range, &leads, 1);
	free(leads.items);
	LIST_EACH(suspect, &suspects)
		if (count < MAX_SUSPECTS &&
		    (suspect->change || suspect->confidence >= BLAME_CONFIDENCE))
			touching[count++] = *suspect;
	return suspects_to_json(&(struct suspect_list){ touching, count });
}

static json_t *cause_to_json(const struct inquest *inquest, const struct cause *cause,
			     struct source_range *range)
{
	struct position position = effect_position(&cause->candidate->effect);
	const struct function *functions = inquest->pair->functions.items;
	const struct function *function = &functions[position.function];
	struct weight weight = stack_diff_weigh(&inquest->diff, position);
	json_t *path = json_array();

	LIST_EACH(caller, &cause->relatives.path)
		json_array_append_new(path, json_text(functions[*caller].name));
	return json_pack("{so so ss so so so so so}", "function", json_text(function->name), "file",
			 json_text_or_null(function->file), "measure",
			 measure_name(position.measure), "baseline",
			 json_measure(weight.all[BEFORE] * inquest->baseline_s), "candidate",
			 json_measure(weight.all[AFTER] * inquest->baseline_s), "contribution",
			 json_measure(cause->change), "path", path, "suspects",
			 find_suspects(inquest, cause, range));
}

static int compare_sizes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return COMPARE(fabs(b->change), fabs(a->change));
}

static int compare_changes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return COMPARE(b->change, a->change);
}

json_t *growth_explain(const struct profile_pair *pair, const double cpu_s[2],
		       struct source_range *range)
{
	AUTO_CLEAR(inquest)
	struct inquest inquest = { pair, cpu_s[BEFORE], cpu_s[AFTER] / cpu_s[BEFORE] };
	struct cause_list *causes = &inquest.causes;
	json_t *functions = json_array();

	if (!isnormal(inquest.ratio) || inquest.ratio < 0)
		return functions;
	find_causes(&inquest);

	size_t count = MIN(causes->count, MAX_FUNCTIONS);
	mem_sort(causes->items, causes->count, sizeof(*causes->items), compare_sizes);
	mem_sort(causes->items, count, sizeof(*causes->items), compare_changes);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(functions, cause_to_json(&inquest, &causes->items[i], range));
	return functions;
}
