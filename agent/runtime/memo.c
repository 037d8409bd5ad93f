#include "agent/runtime/memo.h"

#include <string.h>

#include "agent/limits.h"
#include "base/text.h"

/* What a key takes in the index and the list. */
#define KEY_BYTES 48

void memo_clear(struct memo *memo)
{
	arena_clear(&memo->arena);
	for (size_t kind = 0; kind < MEMO_KINDS; kind++)
		idmap_clear(&memo->by_key[kind]);
	free(memo->values.items);
	*memo = (struct memo){};
}

size_t memo_bytes(const struct memo *memo)
{
	return memo->arena.total_bytes + memo->values.count * KEY_BYTES;
}

void memo_alias(struct memo *memo, enum memo_kind kind, uint64_t key, void *value)
{
	idmap_add(&memo->by_key[kind], key, (uint32_t)memo->values.count);
	*LIST_ADD(&memo->values) = value;
}

void *memo_add(struct memo *memo, enum memo_kind kind, uint64_t key, size_t size)
{
	void *value = arena_alloc(&memo->arena, 1, size);

	memo_alias(memo, kind, key, value);
	return value;
}

const char *memo_text(struct memo *memo, const char *text)
{
	AUTO_CLEAR(buf) struct buf valid = {};

	text_add_utf8(&valid, text, strnlen(text, AGENT_MAX_NAME_BYTES));
	return arena_copy_text(&memo->arena, buf_text(&valid));
}

struct runtime_function *memo_marker(struct memo *memo, const char *module, const char *name)
{
	uint64_t key = (uintptr_t)module << 32 ^ (uintptr_t)name;
	struct runtime_function *function = memo_get(memo, MEMO_FUNCTION, key);

	if (!function) {
		function = memo_add(memo, MEMO_FUNCTION, key, sizeof(*function));
		*function = (struct runtime_function){ module, name, "", "" };
	}
	return function;
}
