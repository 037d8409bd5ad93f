#include "detector/predict/trees.h"

#include <float.h>
#include <math.h>

#include "detector/predict/limits.h"
#include "detector/predict/stored.h"

#define NODE_BYTES 12

double trees_sum(const struct trees *trees, const float *row)
{
	const struct tree_node *nodes = trees->nodes.items;
	double sum = 0;

	LIST_EACH(root, &trees->roots) {
		const struct tree_node *node = &nodes[*root];

		while (node->left) {
			float value = row[node->column];

			node = &nodes[node->left + (isnan(value) ? node->absent_goes_right :
								   value >= node->value)];
		}
		sum += node->value;
	}
	return sum;
}

void trees_append(struct trees *trees, const struct trees *more)
{
	uint32_t start = (uint32_t)trees->nodes.count;

	LIST_EACH(root, &more->roots)
		*LIST_ADD(&trees->roots) = start + *root;
	LIST_EACH(node, &more->nodes) {
		struct tree_node *copy = LIST_ADD(&trees->nodes);

		*copy = *node;
		copy->left += node->left ? start : 0;
	}
}

void trees_clear(struct trees *trees)
{
	free(trees->nodes.items);
	free(trees->roots.items);
}

void trees_write(const struct trees *trees, struct buf *out)
{
	buf_add_u32(out, (uint32_t)trees->nodes.count);
	for (uint32_t i = 0; i < trees->nodes.count; i++) {
		const struct tree_node *node = &trees->nodes.items[i];

		buf_add_u32(out, (uint32_t)node->column << 1 | node->absent_goes_right);
		buf_add_u32(out, node->left ? node->left - i : 0);
		store_float(out, node->value);
	}
	buf_add_u32(out, (uint32_t)trees->roots.count);
	LIST_EACH(root, &trees->roots)
		buf_add_u32(out, *root);
}

struct trees trees_read(struct cursor *in, uint32_t width)
{
	uint32_t count = stored_count(in, NODE_BYTES);
	struct trees trees = {};

	for (uint32_t i = 0; i < count && !in->failed; i++) {
		uint32_t column = cursor_u32(in), step = cursor_u32(in);

		if (column >> 1 >= width || (step && step >= count - i - 1))
			cursor_fail(in);
		*LIST_ADD(&trees.nodes) = (struct tree_node){ column >> 1, column & 1,
							      step ? i + step : 0,
							      stored_float(in, -FLT_MAX, FLT_MAX) };
	}
	for (uint32_t roots = stored_count(in, sizeof(uint32_t)); roots && !in->failed; roots--)
		if ((*LIST_ADD(&trees.roots) = cursor_u32(in)) >= count || roots > LIMIT_TREES)
			cursor_fail(in);
	return trees;
}
