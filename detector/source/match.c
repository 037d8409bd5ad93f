#include "detector/source/match.h"

#include "base/hash.h"

/* Bounds the work where thousands of functions share a key: each meets its nearest neighbours. */
#define NEIGHBOURS 48
/* Short functions, such as getters, are alike by accident. */
#define DISTINCTIVE_TOKENS 24

enum key {
	KEY_NAME = 1,
	KEY_OWN_NAME = 2, /* the last part of the name */
	KEY_TOKENS = 4,
	KEY_FILE = 8,
	KEY_PARAMETERS = 16,
};

/* Functions pair up if they agree in every key and are similar enough. Surer rules come first. */
static const struct rule {
	unsigned keys;
	double min_similarity;
	size_t min_tokens;
} rules[] = {
	{ KEY_NAME | KEY_FILE | KEY_TOKENS },
	{ KEY_NAME | KEY_TOKENS },
	{ KEY_NAME | KEY_FILE | KEY_PARAMETERS },
	{ KEY_NAME | KEY_FILE },
	{ KEY_NAME | KEY_PARAMETERS },
	{ KEY_NAME },
	/* Renamed, or moved to another class or package. */
	{ KEY_OWN_NAME | KEY_TOKENS },
	{ KEY_FILE | KEY_TOKENS },
	{ KEY_TOKENS, .min_tokens = DISTINCTIVE_TOKENS },
	/* And edited too. */
	{ KEY_OWN_NAME | KEY_FILE, 0.5 },
	{ KEY_OWN_NAME, 0.6, DISTINCTIVE_TOKENS },
	{ KEY_FILE, 0.7, DISTINCTIVE_TOKENS },
};

struct entry {
	uint64_t key;
	struct candidate *candidate;
};

struct entry_list {
	struct entry *items;
	size_t count, capacity;
};

struct offer {
	double similarity;
	struct candidate *before, *after;
};

struct offer_list {
	struct offer *items;
	size_t count, capacity;
};

static uint64_t key_of(const struct candidate *candidate, unsigned keys)
{
	const struct definition *function = candidate->definition;
	uint64_t parts[] = {
		keys & KEY_NAME ? hash_text(candidate->name, 0) : 0,
		keys & KEY_OWN_NAME ? function->own_name_hash : 0,
		keys & KEY_TOKENS ? function->hash : 0,
		keys & KEY_FILE ? candidate->file_pair : 0,
		keys & KEY_PARAMETERS ? hash_text(function->parameters, 0) : 0,
	};

	return hash_bytes(parts, sizeof(parts), language_family(candidate->file->language));
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->candidate, b->candidate);
}

static struct entry_list unmatched(struct candidate_list *candidates, const struct rule *rule)
{
	struct entry_list entries = {};

	LIST_EACH(candidate, candidates)
		if (!candidate->partner && candidate->definition->tokens.count >= rule->min_tokens)
			*LIST_ADD(&entries) = (struct entry){ key_of(candidate, rule->keys),
							      candidate };
	mem_sort(entries.items, entries.count, sizeof(*entries.items), compare_entries);
	return entries;
}

static int compare_shingles(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Each token with the one before it, sorted. */
static const uint32_t *shingles_of(struct candidate *candidate)
{
	const uint32_t *tokens = candidate->definition->tokens.items;
	size_t count = candidate->definition->tokens.count;

	if (!candidate->shingles) {
		candidate->shingles = xcalloc(count, sizeof(*candidate->shingles));
		for (size_t i = 0; i < count; i++)
			candidate->shingles[i] = tokens[i] + (i ? 31 * tokens[i - 1] : 0);
		mem_sort(candidate->shingles, count, sizeof(uint32_t), compare_shingles);
	}
	return candidate->shingles;
}

/* Dice's coefficient, from 0 to 1. */
static double similarity(struct candidate *before, struct candidate *after)
{
	size_t a_count = before->definition->tokens.count,
	       b_count = after->definition->tokens.count;
	const uint32_t *a = shingles_of(before), *b = shingles_of(after);
	size_t shared = 0;

	for (size_t i = 0, j = 0; i < a_count && j < b_count;) {
		int order = COMPARE(a[i], b[j]);

		shared += !order;
		i += order <= 0;
		j += order >= 0;
	}
	return 2.0 * (double)shared / (double)MAX(a_count + b_count, 1);
}

/* The entries of one key on each side. */
static void make_offers(const struct entry *before, size_t before_count, const struct entry *after,
			size_t after_count, const struct rule *rule, struct offer_list *offers)
{
	bool is_exact = rule->keys & KEY_TOKENS;

	for (size_t i = 0; i < before_count; i++) {
		size_t middle = is_exact ? i : i * after_count / before_count;
		size_t reach = is_exact ? 0 : NEIGHBOURS;

		for (size_t j = middle - MIN(middle, reach); j <= middle + reach && j < after_count;
		     j++) {
			struct offer offer = { 1, before[i].candidate, after[j].candidate };

			if (!is_exact &&
			    (rule->min_similarity > 0 || before_count + after_count > 2))
				offer.similarity = similarity(offer.before, offer.after);
			if (offer.similarity >= rule->min_similarity)
				*LIST_ADD(offers) = offer;
		}
	}
}

static int compare_offers(const void *left, const void *right)
{
	const struct offer *a = left, *b = right;
	int order = COMPARE(b->similarity, a->similarity) ?: COMPARE(a->before, b->before);

	return order ?: COMPARE(a->after, b->after);
}

static size_t count_with_key(const struct entry_list *entries, size_t first, uint64_t key)
{
	size_t end = first;

	while (end < entries->count && entries->items[end].key == key)
		end++;
	return end - first;
}

static void apply(const struct rule *rule, struct candidate_list *before_candidates,
		  struct candidate_list *after_candidates)
{
	struct entry_list before = unmatched(before_candidates, rule);
	struct entry_list after = unmatched(after_candidates, rule);
	struct offer_list offers = {};

	for (size_t i = 0, j = 0; i < before.count && j < after.count;) {
		uint64_t key = MIN(before.items[i].key, after.items[j].key);
		size_t before_count = count_with_key(&before, i, key);
		size_t after_count = count_with_key(&after, j, key);

		make_offers(before.items + i, before_count, after.items + j, after_count, rule,
			    &offers);
		i += before_count;
		j += after_count;
	}
	mem_sort(offers.items, offers.count, sizeof(*offers.items), compare_offers);
	LIST_EACH(offer, &offers) {
		if (offer->before->partner || offer->after->partner)
			continue;
		offer->before->partner = offer->after;
		offer->after->partner = offer->before;
	}
	free(offers.items);
	free(before.items);
	free(after.items);
}

static void forget_shingles(struct candidate_list *candidates)
{
	LIST_EACH(candidate, candidates)
		free(MOVE(candidate->shingles));
}

void match_candidates(struct candidate_list *before, struct candidate_list *after)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		apply(&rules[i], before, after);
	forget_shingles(before);
	forget_shingles(after);
}
