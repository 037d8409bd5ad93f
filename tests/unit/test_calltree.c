#include <errno.h>

#include "base/rng.h"
#include "profile/calltree_codec.h"
#include "tests/support/unit.h"

static struct calltree *random_tree(struct rng *rng, size_t nodes)
{
	struct calltree *tree = calltree_new();

	while (tree->nodes.count < nodes) {
		uint32_t parent = (uint32_t)rng_below(rng, tree->nodes.count);
		uint32_t node = calltree_child(tree, parent, rng_below(rng, 40));

		tree->nodes.items[node].self_ns += rng_below(rng, 2) * rng_below(rng, 5000);
	}
	return tree;
}

static void a_tree_comes_back_from_its_bytes(void **state)
{
	for (uint64_t seed = 0; seed < 50; seed++) {
		AUTO(calltree)
		struct calltree *tree = random_tree(&(struct rng){ seed }, 1 + 20 * seed);
		AUTO_FREE uint64_t *before = calltree_totals(tree);
		AUTO_CLEAR(flat_tree) struct flat_tree flat = {};
		AUTO_CLEAR(buf) struct buf bytes = {};
		size_t count = tree->nodes.count;

		calltree_encode(tree, &bytes);
		assert_int_equal(flat_tree_decode(&flat, bytes.data, bytes.size), 0);
		flat_tree_add_to(&flat, tree);
		assert_int_equal(tree->nodes.count, count);

		AUTO_FREE uint64_t *after = calltree_totals(tree);
		for (size_t i = 0; i < count; i++)
			assert_int_equal(after[i], 2 * before[i]);
	}
}

static void damaged_bytes_are_refused_or_give_a_whole_tree(void **state)
{
	struct rng rng = { 1 };
	AUTO(calltree) struct calltree *tree = random_tree(&rng, 40);
	AUTO_CLEAR(flat_tree) struct flat_tree flat = {};
	AUTO_CLEAR(buf) struct buf bytes = {};

	calltree_encode(tree, &bytes);
	for (size_t size = 0; size < bytes.size; size++)
		assert_int_equal(flat_tree_decode(&flat, bytes.data, size), -EBADMSG);
	for (int round = 0; round < 5000; round++) {
		AUTO_FREE uint8_t *copy = xmemdup(bytes.data, bytes.size);

		copy[rng_below(&rng, bytes.size)] = (uint8_t)rng_next(&rng);
		if (flat_tree_decode(&flat, copy, bytes.size))
			continue;
		for (uint32_t i = 1; i < flat.node_count; i++)
			assert_true(flat.nodes[i].parent < i &&
				    flat.nodes[i].function < flat.function_count);
	}
}

static void rounding_moves_no_subtree_by_a_unit_and_has_no_bias(void **state)
{
	enum { NODES = 200, UNIT = 100 };
	uint64_t sums[NODES] = {};
	AUTO(calltree) struct calltree *exact = random_tree(&(struct rng){ 2 }, NODES);
	AUTO_FREE uint64_t *truth = calltree_totals(exact);

	for (uint64_t phase = 0; phase < UNIT; phase++) {
		AUTO(calltree) struct calltree *tree = random_tree(&(struct rng){ 2 }, NODES);

		calltree_round(tree, UNIT, phase);
		AUTO_FREE uint64_t *totals = calltree_totals(tree);
		for (size_t i = 0; i < NODES; i++) {
			assert_int_equal(totals[i] % UNIT, 0);
			assert_near((double)totals[i], (double)truth[i], UNIT - 1);
			sums[i] += totals[i];
		}
	}
	for (size_t i = 0; i < NODES; i++)
		assert_int_equal(sums[i], UNIT * truth[i]);
}

static void folding_drops_the_rarest_and_keeps_every_other_total(void **state)
{
	AUTO(calltree) struct calltree *tree = random_tree(&(struct rng){ 3 }, 3000);
	AUTO_FREE uint64_t *before = calltree_totals(tree);
	uint64_t smallest_kept = UINT64_MAX, largest_dropped = 0;
	size_t kept = 0;

	calltree_fold_rare(tree, 500);
	AUTO_FREE uint64_t *after = calltree_totals(tree);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		assert_true(!after[i] || after[i] == before[i]);
		kept += after[i] && i != CALLTREE_ROOT;
		if (after[i])
			smallest_kept = MIN(smallest_kept, before[i]);
		else
			largest_dropped = MAX(largest_dropped, before[i]);
	}
	assert_in_range(kept, 450, 500);
	assert_true(largest_dropped < smallest_kept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tree_comes_back_from_its_bytes),
		cmocka_unit_test(damaged_bytes_are_refused_or_give_a_whole_tree),
		cmocka_unit_test(rounding_moves_no_subtree_by_a_unit_and_has_no_bias),
		cmocka_unit_test(folding_drops_the_rarest_and_keeps_every_other_total),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
