#include "base/rng.h"
#include "profile/flame.h"
#include "tests/support/unit.h"

static struct calltree *grow(struct rng *rng, size_t stacks)
{
	struct calltree *tree = calltree_new();

	for (size_t i = 0; i < stacks; i++) {
		uint32_t node = CALLTREE_ROOT;

		for (uint64_t depth = rng_below(rng, 7); depth; depth--)
			node = calltree_child(tree, node, 1 + rng_below(rng, 4));
		tree->nodes.items[node].self_ns += 1 + rng_below(rng, 3);
	}
	return tree;
}

static void assert_totals_kept(const struct flame *flame, enum flame_side side,
			       struct calltree *tree)
{
	AUTO_FREE uint32_t *own = xcalloc(flame->nodes.count, sizeof(*own));
	AUTO_FREE uint64_t *totals = xcalloc(flame->nodes.count, sizeof(*totals));
	const struct flame_node *nodes = flame->nodes.items;

	for (size_t i = 1; i < flame->nodes.count; i++) {
		assert_true(nodes[i].parent < i);
		own[i] = calltree_child(tree, own[nodes[i].parent],
					flame->functions.items[nodes[i].function]);
	}

	AUTO_FREE uint64_t *expected = calltree_totals(tree);
	for (size_t i = flame->nodes.count; i--;) {
		totals[i] += nodes[i].self_ns[side];
		assert_int_equal(totals[i], expected[own[i]]);
		totals[nodes[i].parent] += totals[i];
	}
}

static void cutting_changes_no_total(void **state)
{
	for (uint64_t seed = 0; seed < 60; seed++) {
		struct rng rng = { seed };
		AUTO(calltree) struct calltree *before = grow(&rng, 5 * seed);
		AUTO(calltree) struct calltree *after = grow(&rng, 200);
		AUTO_CLEAR(flame) struct flame whole = {};
		AUTO_CLEAR(flame) struct flame cut = {};

		flame_build(&(struct flame_source){ { before, after }, SIZE_MAX }, &whole);
		flame_build(&(struct flame_source){ { before, after }, 1 + 2 * seed }, &cut);
		assert_int_equal(whole.folded_nodes, 0);
		assert_int_equal(cut.nodes.count, 1 + 2 * seed);
		assert_int_equal(cut.nodes.count + cut.folded_nodes, whole.nodes.count);
		assert_totals_kept(&cut, FLAME_BASELINE, before);
		assert_totals_kept(&cut, FLAME_CANDIDATE, after);
	}
}

static void add_leaf(struct calltree *tree, uint32_t parent, uint64_t function, uint64_t self_ns)
{
	uint32_t node = calltree_child(tree, parent, function);

	tree->nodes.items[node].self_ns = self_ns;
}

static void a_small_side_and_a_rare_focus_are_kept(void **state)
{
	AUTO(calltree) struct calltree *canary = calltree_new();
	AUTO(calltree) struct calltree *fleet = calltree_new();
	AUTO_CLEAR(idmap) struct idmap focus = {};
	AUTO_CLEAR(flame) struct flame flame = {};

	for (uint64_t function = 100; function < 200; function++)
		add_leaf(fleet, CALLTREE_ROOT, function, 1000 * function);
	add_leaf(fleet, calltree_child(fleet, CALLTREE_ROOT, 1), 2, 1);
	add_leaf(canary, CALLTREE_ROOT, 3, 5);
	idmap_add(&focus, 1, 0);
	flame_build(&(struct flame_source){ { fleet, canary }, 5, &focus }, &flame);
	assert_int_equal(flame.functions.count, 4);
	assert_memory_equal(flame.functions.items, ((uint64_t[]){ 199, 1, 2, 3 }),
			    4 * sizeof(uint64_t));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cutting_changes_no_total),
		cmocka_unit_test(a_small_side_and_a_rare_focus_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
