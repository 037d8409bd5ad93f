/*
 * An encoded tree, with numbers in LEB128:
 *
 *   version, unit_ns, the root's self_ns / unit_ns, the number of functions
 *   the function ids in order of first use, 8 bytes each
 *   three sections (base/section.h) that list the nodes below the root depth first:
 *     shapes   2 * (steps up from the previous node to this one's parent) + (it has self time)
 *     callees  CALLEE_NEW, CALLEE_REPEATED or CALLEE_KNOWN + a position in the ids
 *     weights  self_ns / unit_ns, where there is any
 */
#include "profile/calltree_codec.h"

#include <errno.h>

#include "base/integer.h"
#include "base/section.h"

#define FORMAT_VERSION 1
#define USUAL_FUNCTIONS 8192

enum callee_code {
	CALLEE_NEW,	 /* the next of the ids */
	CALLEE_REPEATED, /* what the parent's function called last time */
	CALLEE_KNOWN,
};

struct encoder {
	struct idmap positions;
	struct buf ids, shapes, callees, weights;
	uint32_t *last_callee; /* by the caller's position plus one; likewise plus one */
};

static void encoder_clear(struct encoder *encoder)
{
	idmap_clear(&encoder->positions);
	buf_clear(&encoder->ids);
	buf_clear(&encoder->shapes);
	buf_clear(&encoder->callees);
	buf_clear(&encoder->weights);
	free(encoder->last_callee);
}

/* caller and the result are positions plus one; the root is 0. */
static uint32_t encode_callee(struct encoder *encoder, uint32_t caller, uint64_t function)
{
	uint32_t next = (uint32_t)encoder->positions.count;
	uint32_t position = idmap_add(&encoder->positions, function, next);

	if (position == next) {
		buf_add_u64(&encoder->ids, function);
		buf_add_u8(&encoder->callees, CALLEE_NEW);
	} else if (encoder->last_callee[caller] == position + 1) {
		buf_add_u8(&encoder->callees, CALLEE_REPEATED);
	} else {
		buf_add_uleb(&encoder->callees, CALLEE_KNOWN + (uint64_t)position);
	}
	return encoder->last_callee[caller] = position + 1;
}

static void encode_nodes(struct encoder *encoder, const struct calltree *tree, uint64_t unit_ns)
{
	const struct calltree_node *nodes = tree->nodes.items;
	AUTO_FREE uint64_t *totals = calltree_totals(tree);
	AUTO_FREE uint32_t *order = calltree_preorder(tree);
	AUTO_FREE uint32_t *as_caller = xcalloc(tree->nodes.count, sizeof(*as_caller));
	uint32_t previous = CALLTREE_ROOT;

	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct calltree_node *node = &nodes[order[i]];
		uint64_t steps_up = 0;

		if (!totals[order[i]])
			continue;
		for (; previous != node->parent; previous = nodes[previous].parent)
			steps_up++;
		previous = order[i];
		buf_add_uleb(&encoder->shapes, 2 * steps_up + (node->self_ns != 0));
		as_caller[previous] = encode_callee(encoder, as_caller[node->parent],
						    node->function);
		if (node->self_ns)
			buf_add_uleb(&encoder->weights, node->self_ns / unit_ns);
	}
}

void calltree_encode(const struct calltree *tree, struct buf *out)
{
	AUTO_CLEAR(encoder) struct encoder encoder = {};
	uint64_t unit_ns = 0;

	LIST_EACH(node, &tree->nodes)
		if (node->self_ns)
			unit_ns = integer_gcd(unit_ns, node->self_ns);
	encoder.last_callee = xcalloc(tree->nodes.count, sizeof(*encoder.last_callee));
	idmap_reserve(&encoder.positions, MIN(tree->nodes.count / 2, USUAL_FUNCTIONS));
	encode_nodes(&encoder, tree, MAX(unit_ns, 1));

	buf_add_uleb(out, FORMAT_VERSION);
	buf_add_uleb(out, unit_ns);
	buf_add_uleb(out, tree->nodes.items[CALLTREE_ROOT].self_ns / MAX(unit_ns, 1));
	buf_add_uleb(out, encoder.positions.count);
	buf_add(out, encoder.ids.data, encoder.ids.size);
	section_write(out, &encoder.shapes);
	section_write(out, &encoder.callees);
	section_write(out, &encoder.weights);
}

void flat_tree_clear(struct flat_tree *tree)
{
	free(tree->functions);
	free(tree->nodes);
	*tree = (struct flat_tree){};
}

static int decode_header(struct flat_tree *tree, struct cursor *in, uint64_t *root_ns)
{
	uint64_t version = cursor_uleb(in);

	tree->function_count = tree->node_count = 0;
	tree->unit_ns = cursor_uleb(in);
	*root_ns = cursor_uleb(in) * tree->unit_ns;

	uint64_t count = cursor_uleb(in);
	if (in->failed || version != FORMAT_VERSION || count > cursor_left(in) / sizeof(uint64_t))
		return -EBADMSG;
	tree->functions = xreallocarray(tree->functions, count, sizeof(*tree->functions));
	for (size_t i = 0; i < count; i++)
		tree->functions[i] = cursor_u64(in);
	tree->function_count = count;
	return 0;
}

int flat_tree_decode_functions(struct flat_tree *tree, const void *data, size_t size)
{
	struct cursor in = cursor_new(data, size);
	uint64_t root_ns;

	return decode_header(tree, &in, &root_ns);
}

/* There is room for a node for each byte of shapes, and the root is in place. */
static int decode_nodes(struct flat_tree *tree, struct cursor shapes, struct cursor callees,
			struct cursor weights)
{
	AUTO_FREE uint32_t *last_callee = xcalloc(tree->function_count + 1, sizeof(*last_callee));
	struct flat_node *nodes = tree->nodes;
	uint32_t count = 1, next_function = 0;

	while (cursor_left(&shapes)) {
		uint64_t shape = cursor_uleb(&shapes), code = cursor_uleb(&callees);
		uint64_t steps_up = shape >> 1, function = code - CALLEE_KNOWN;
		uint32_t parent = count - 1;

		for (; steps_up && parent != CALLTREE_ROOT; steps_up--)
			parent = nodes[parent].parent;
		uint32_t *last = &last_callee[parent ? nodes[parent].function + 1 : 0];
		if (code == CALLEE_NEW)
			function = next_function++;
		else if (code == CALLEE_REPEATED)
			function = *last;
		if (steps_up || function >= tree->function_count)
			return -EBADMSG;
		*last = (uint32_t)function;

		uint64_t self_ns = shape & 1 ? cursor_uleb(&weights) * tree->unit_ns : 0;
		nodes[count++] = (struct flat_node){ self_ns, parent, *last };
	}
	if (shapes.failed || callees.failed || weights.failed)
		return -EBADMSG;
	tree->node_count = count;
	return 0;
}

int flat_tree_decode(struct flat_tree *tree, const void *data, size_t size)
{
	AUTO_CLEAR(buf) struct buf shape_bytes = {};
	AUTO_CLEAR(buf) struct buf callee_bytes = {};
	AUTO_CLEAR(buf) struct buf weight_bytes = {};
	struct cursor in = cursor_new(data, size);
	uint64_t root_ns;

	int err = decode_header(tree, &in, &root_ns);
	if (err)
		return err;
	struct cursor shapes = section_read(&in, &shape_bytes);
	struct cursor callees = section_read(&in, &callee_bytes);
	struct cursor weights = section_read(&in, &weight_bytes);

	tree->nodes = xreallocarray(tree->nodes, cursor_left(&shapes) + 1, sizeof(*tree->nodes));
	tree->nodes[CALLTREE_ROOT] = (struct flat_node){ .self_ns = root_ns };
	return decode_nodes(tree, shapes, callees, weights);
}

/*
 * In depth-first order a subtree is a run of nodes. So a node is inside an earlier call of its own
 * function if it comes before the end of that call's run.
 */
struct function_sums *flat_tree_sums(const struct flat_tree *tree)
{
	struct function_sums *sums = xcalloc(tree->function_count, sizeof(*sums));
	AUTO_FREE uint64_t *totals = xcalloc(tree->node_count, sizeof(*totals));
	AUTO_FREE uint32_t *below = xcalloc(tree->node_count, sizeof(*below));
	AUTO_FREE uint32_t *counted_until = xcalloc(tree->function_count, sizeof(*counted_until));

	for (size_t i = tree->node_count; i-- > 1;) {
		totals[i] += tree->nodes[i].self_ns;
		totals[tree->nodes[i].parent] += totals[i];
		below[tree->nodes[i].parent] += below[i] + 1;
	}
	for (uint32_t i = 1; i < tree->node_count; i++) {
		uint32_t function = tree->nodes[i].function;

		sums[function].self_ns += tree->nodes[i].self_ns;
		if (i <= counted_until[function])
			continue;
		sums[function].inclusive_ns += totals[i];
		counted_until[function] = i + below[i];
	}
	return sums;
}

void flat_tree_add_to(const struct flat_tree *flat, struct calltree *tree)
{
	AUTO_FREE uint32_t *placed = xcalloc(flat->node_count, sizeof(*placed));

	for (size_t i = 0; i < flat->node_count; i++) {
		const struct flat_node *node = &flat->nodes[i];

		if (i != CALLTREE_ROOT)
			placed[i] = calltree_child(tree, placed[node->parent],
						   flat->functions[node->function]);
		if (node->self_ns)
			tree->nodes.items[placed[i]].self_ns += node->self_ns;
	}
}
