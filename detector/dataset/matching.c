#include "detector/dataset/matching.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "detector/source/join.h"
#include "profile/names.h"

/* Sums are rounded, so a caller may seem to have a little less than its callee. */
#define CALLING_PART 0.95

struct match {
	uint32_t function;
	double share;
};

struct matches {
	struct match *items;
	size_t count, capacity;
};

#define EACH_NAMESAKE(f, matching, name)                                                   \
	for (uint32_t f = idmap_get(&(matching)->by_key, join_key(name)); f != IDMAP_NONE; \
	     f = (matching)->namesakes[f])

struct matching matching_new(const struct design *design, const struct function *functions)
{
	size_t count = design->history->functions.count;
	struct matching matching = { design, functions,
				     .namesakes = xcalloc(count, sizeof(uint32_t)) };

	for (uint32_t f = 0; f < count; f++) {
		uint32_t first = idmap_add(&matching.by_key, join_key(functions[f].name), f);

		matching.namesakes[f] = first == f ? IDMAP_NONE : matching.namesakes[first];
		if (first != f)
			matching.namesakes[first] = f;
	}
	return matching;
}

void matching_clear(struct matching *matching)
{
	idmap_clear(&matching->by_key);
	free(matching->namesakes);
}

static double share_of(const struct matching *matching, uint32_t function, enum measure measure,
		       enum role role)
{
	return fmax(design_share(matching->design, function, measure, role, INT64_MIN, INT64_MAX),
		    0);
}

/* The stored line is the latest release's. A script's functions are told apart without it. */
static int score(const struct matching *matching, uint32_t f,
		 const struct function_version *version)
{
	struct function function = matching->functions[f];

	if (name_is_of_runtime(function.module))
		function.line = 0;
	return join_score(&function, version);
}

static void add_once(const struct matching *matching, struct matches *matches, uint32_t function)
{
	LIST_EACH(match, matches)
		if (match->function == function)
			return;
	*LIST_ADD(matches) = (struct match){
		function, MAX(share_of(matching, function, MEASURE_INCLUSIVE, ROLE_BEFORE),
			      share_of(matching, function, MEASURE_INCLUSIVE, ROLE_AFTER))
	};
}

static void add_best(const struct matching *matching, struct matches *matches,
		     const struct function_version *version)
{
	int best = 1;

	if (!version->name)
		return;
	EACH_NAMESAKE(f, matching, version->name)
		best = MAX(best, score(matching, f, version));
	EACH_NAMESAKE(f, matching, version->name)
		if (score(matching, f, version) == best)
			add_once(matching, matches, f);
}

static bool has_room_for(const struct matching *matching, uint32_t outer, uint32_t inner,
			 enum role role)
{
	return share_of(matching, outer, MEASURE_INCLUSIVE, role) -
		       share_of(matching, outer, MEASURE_SELF, role) >=
	       CALLING_PART * share_of(matching, inner, MEASURE_INCLUSIVE, role);
}

/* As a helper is in its function's time, and a route is not in that of the factory that made it. */
static bool is_counted_already(const struct matching *matching, const struct matches *matches,
			       const struct match *inner)
{
	const char *name = matching->functions[inner->function].name;

	LIST_EACH(outer, matches) {
		const char *start = matching->functions[outer->function].name;

		if (text_starts_with(name, start) &&
		    text_starts_with(name + strlen(start), ".<locals>.") &&
		    has_room_for(matching, outer->function, inner->function, ROLE_BEFORE) &&
		    has_room_for(matching, outer->function, inner->function, ROLE_AFTER))
			return true;
	}
	return false;
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return COMPARE(b->share, a->share) ?: COMPARE(a->function, b->function);
}

struct subject matching_subject(const struct matching *matching,
				const struct function_version *before,
				const struct function_version *after)
{
	struct matches matches = {};
	struct subject subject = {};

	add_best(matching, &matches, after);
	add_best(matching, &matches, before);
	if (matches.count > SUBJECT_MAX_FUNCTIONS)
		mem_sort(matches.items, matches.count, sizeof(*matches.items), compare_matches);
	LIST_EACH(match, &matches)
		if (subject.count < SUBJECT_MAX_FUNCTIONS &&
		    !is_counted_already(matching, &matches, match))
			subject.functions[subject.count++] = match->function;
	free(matches.items);
	return subject;
}

double matching_callee_share(const struct matching *matching, const char *name)
{
	double most = 0;

	EACH_NAMESAKE(f, matching, name)
		most = MAX(most, share_of(matching, f, MEASURE_INCLUSIVE, ROLE_BEFORE));
	return most;
}
