/* Reads Thrift's compact protocol into a tree, whose fields are then looked up by id. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"

struct thrift_node {
	const struct thrift_node *next; /* in its struct or list */
	const struct thrift_node *first_child;
	const uint8_t *bytes; /* of a string, inside the input */
	int64_t integer;      /* also 1 or 0 for a boolean, and the size of a string or a list */
	unsigned id;
};

#define THRIFT_EACH(child, node) \
	for (const struct thrift_node *child = thrift_first(node); child; child = child->next)

/* Reads one struct. NULL, with in->failed set, if it is damaged or cut short. */
const struct thrift_node *thrift_read(struct cursor *in, struct arena *arena);

/* These accept NULL, so that a path of absent fields needs one check. */
const struct thrift_node *thrift_get(const struct thrift_node *node, unsigned id);
int64_t thrift_get_integer(const struct thrift_node *node, unsigned id, int64_t fallback);

static inline const struct thrift_node *thrift_first(const struct thrift_node *node)
{
	return node ? node->first_child : NULL;
}
