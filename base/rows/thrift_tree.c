#include "base/rows/thrift_tree.h"

#include "base/integer.h"
#include "base/rows/thrift.h"

/* Parquet's metadata nests about eight deep. */
#define MAX_DEPTH 24
#define LONG_LIST 15

static struct thrift_node *read_node(struct cursor *in, unsigned type, int depth,
				     struct arena *arena);

static int64_t read_integer(struct cursor *in)
{
	return (int64_t)integer_unzigzag(cursor_uleb(in));
}

static void read_fields(struct cursor *in, struct thrift_node *node, int depth, struct arena *arena)
{
	const struct thrift_node **link = &node->first_child;
	unsigned id = 0;

	for (uint8_t head; (head = cursor_u8(in));) {
		id = head >> 4 ? id + (head >> 4) : (unsigned)read_integer(in);

		struct thrift_node *field = read_node(in, head & 0xf, depth, arena);
		field->id = id;
		*link = field;
		link = &field->next;
	}
}

static void read_items(struct cursor *in, struct thrift_node *node, int depth, struct arena *arena)
{
	const struct thrift_node **link = &node->first_child;
	uint8_t head = cursor_u8(in);
	uint64_t count = head >> 4 == LONG_LIST ? cursor_uleb(in) : head >> 4;
	/* Only in a field is a boolean held by its type. */
	unsigned type = (head & 0xf) <= THRIFT_FALSE ? THRIFT_I8 : head & 0xf;

	for (; count && !in->failed; count--, node->integer++) {
		struct thrift_node *item = read_node(in, type, depth, arena);

		*link = item;
		link = &item->next;
	}
}

static struct thrift_node *read_node(struct cursor *in, unsigned type, int depth,
				     struct arena *arena)
{
	struct thrift_node *node = ARENA_NEW(arena, struct thrift_node, 1);

	switch (depth < MAX_DEPTH ? type : 0) {
	case THRIFT_TRUE:
	case THRIFT_FALSE:
		node->integer = type == THRIFT_TRUE;
		break;
	case THRIFT_I8:
		node->integer = cursor_u8(in);
		break;
	case THRIFT_I16:
	case THRIFT_I32:
	case THRIFT_I64:
		node->integer = read_integer(in);
		break;
	case THRIFT_DOUBLE:
		cursor_u64(in);
		break;
	case THRIFT_BINARY:
		node->integer = (int64_t)cursor_uleb(in);
		node->bytes = cursor_bytes(in, (uint64_t)node->integer);
		break;
	case THRIFT_LIST:
	case THRIFT_SET:
		read_items(in, node, depth + 1, arena);
		break;
	case THRIFT_STRUCT:
		read_fields(in, node, depth + 1, arena);
		break;
	default:
		cursor_fail(in);
	}
	return node;
}

const struct thrift_node *thrift_read(struct cursor *in, struct arena *arena)
{
	const struct thrift_node *root = read_node(in, THRIFT_STRUCT, 0, arena);

	return in->failed ? NULL : root;
}

const struct thrift_node *thrift_get(const struct thrift_node *node, unsigned id)
{
	THRIFT_EACH(field, node)
		if (field->id == id)
			return field;
	return NULL;
}

int64_t thrift_get_integer(const struct thrift_node *node, unsigned id, int64_t fallback)
{
	const struct thrift_node *field = thrift_get(node, id);

	return field ? field->integer : fallback;
}
