#include "profile/calltree_codec.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
	AUTO(calltree) struct calltree *tree = calltree_new();
	AUTO_CLEAR(buf) struct buf encoded = {};

	for (uint32_t i = 0; i < 12; i++) {
		uint32_t node = calltree_child(tree, i / 2 % tree->nodes.count, 1 + i % 5);

		tree->nodes.items[node].self_ns += UINT64_C(1000) * (i % 3);
	}
	calltree_encode(tree, &encoded);
	fuzz_add(encoded.data, encoded.size);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO(calltree) struct calltree *tree = calltree_new();
	AUTO_CLEAR(flat_tree) struct flat_tree flat = {};
	AUTO_CLEAR(buf) struct buf encoded = {};

	flat_tree_decode_functions(&flat, data, size);
	if (flat_tree_decode(&flat, data, size))
		return;
	free(flat_tree_sums(&flat));
	flat_tree_add_to(&flat, tree);
	calltree_encode(tree, &encoded);
	assert(!flat_tree_decode(&flat, encoded.data, encoded.size));
}
