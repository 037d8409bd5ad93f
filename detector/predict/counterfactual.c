/*
 * Sets are tried by size, all of one size before the next, so the first size that works is the
 * smallest. If that would take too long, the additions are taken back one after the other, the most
 * effective first, and then each is put back if it was not needed.
 */
#include "detector/predict/counterfactual.h"

#include <math.h>

/* What scoring costs beside parsing, as if it were this much text. */
#define TRIAL_BYTES 1000

struct single {
	struct amendment amendment; /* the best for its addition */
	float risk;
};

struct search {
	const struct judge *judge;
	const struct function_change *change;
	struct counterfactual *result;
	size_t count; /* of the additions */
	struct amendment *trial;
	struct single *singles; /* by addition */
	long trials_left;
};

static float try_set(struct search *search, size_t size)
{
	struct function_change amended = *search->change;
	AUTO_FREE char *text = amendments_apply(amended.after.text, search->trial, size);
	struct counterfactual *result = search->result;

	amended.after.text = text;
	search->trials_left--;

	float risk = judge_risk(search->judge, &amended);
	if (judge_flags(search->judge, risk) ||
	    (result->amendments.count == size && risk >= result->risk))
		return risk;
	result->amendments.count = 0;
	for (size_t i = 0; i < size; i++)
		*LIST_ADD(&result->amendments) = search->trial[i];
	result->risk = risk;
	return risk;
}

/* Fills the trial from `filled` to `size` in every way. False if it ran out of trials. */
static bool try_all(struct search *search, size_t size, size_t filled, size_t first)
{
	const struct additions *additions = &search->result->additions;

	for (size_t at = first; at + size - filled <= search->count; at++) {
		const struct addition *addition = &additions->items.items[at];
		size_t replacements = addition->is_import ? 0 : additions->replacements.count;

		/* Replacements come first, so that a tie goes to restoring the old call. */
		for (size_t way = 0; way <= replacements; way++) {
			search->trial[filled] = (struct amendment){
				addition,
				way < replacements ? additions->replacements.items[way] : NULL
			};
			if (search->trials_left <= 0 ||
			    (filled + 1 < size && !try_all(search, size, filled + 1, at + 1)))
				return false;
			if (filled + 1 < size)
				continue;

			float risk = try_set(search, size);
			if (size == 1 && risk < search->singles[at].risk)
				search->singles[at] = (struct single){ search->trial[0], risk };
		}
	}
	return true;
}

static int compare_singles(const void *left, const void *right)
{
	const struct single *a = left, *b = right;

	return COMPARE(a->risk, b->risk) ?: COMPARE(a->amendment.addition, b->amendment.addition);
}

static void try_greedily(struct search *search)
{
	struct counterfactual *result = search->result;

	mem_sort(search->singles, search->count, sizeof(*search->singles), compare_singles);
	for (size_t i = 0; i < search->count; i++)
		search->trial[i] = search->singles[i].amendment;
	for (size_t size = 1; !result->amendments.count && size < 2 * search->count; size *= 2)
		try_set(search, MIN(size, search->count));
	for (size_t spare = result->amendments.count;
	     spare-- && result->amendments.count > 1 && search->trials_left > 0;) {
		size_t size = 0;

		for (size_t i = 0; i < result->amendments.count; i++)
			if (i != spare)
				search->trial[size++] = result->amendments.items[i];
		try_set(search, size);
	}
}

struct counterfactual counterfactual_find(const struct judge *judge,
					  const struct function_change *change, size_t budget_bytes)
{
	struct counterfactual result = { additions_find(change, judge->parser), .is_proven = true };
	size_t count = result.additions.items.count;
	AUTO_FREE struct amendment *trial = xcalloc(count, sizeof(*trial));
	AUTO_FREE struct single *singles = xcalloc(count, sizeof(*singles));
	size_t bytes = strlen(change->before.text ?: "") + strlen(change->after.text ?: "");
	long trials = (long)(budget_bytes / (bytes + TRIAL_BYTES));
	struct search search = { judge, change, &result, count, trial, singles, trials * 3 / 4 };

	for (size_t i = 0; i < count; i++)
		singles[i] = (struct single){ { &result.additions.items.items[i] }, INFINITY };
	for (size_t size = 1; size <= count && result.is_proven && !result.amendments.count; size++)
		result.is_proven = try_all(&search, size, 0, 0) || result.amendments.count;
	search.trials_left = trials / 4;
	if (!result.is_proven)
		try_greedily(&search);
	return result;
}

void counterfactual_clear(struct counterfactual *counterfactual)
{
	additions_clear(&counterfactual->additions);
	free(counterfactual->amendments.items);
}
