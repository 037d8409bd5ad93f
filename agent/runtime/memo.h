/*
 * What has been worked out about runtimes' functions, by a hash of what it was worked out from.
 * Anything can be worked out again, so memory is bounded by forgetting it all. All zeros is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/idmap.h"
#include "base/mem.h"

/* A frame that is named on the host. No string is NULL. */
struct runtime_function {
	const char *module; /* one of schema/wire.h's */
	const char *name, *variant, *file;
	uint32_t line;
	/* Its number in the window that has this serial. */
	uint32_t window_serial, window_frame;
};

/* One for each type of value. A sampled program can make hashes collide, but not across these. */
enum memo_kind {
	MEMO_FUNCTION,
	MEMO_PYTHON_FILE,
	MEMO_PYTHON_CODE,
	MEMO_NODE_SCRIPT,
	MEMO_JVM_CODE,
	MEMO_JVM_PART,
	MEMO_KINDS
};

struct memo {
	struct arena arena;
	struct idmap by_key[MEMO_KINDS];
	LIST(void *) values;
};

/* Until then, what the others return stays valid. */
void memo_clear(struct memo *memo);
size_t memo_bytes(const struct memo *memo);

static inline void *memo_get(const struct memo *memo, enum memo_kind kind, uint64_t key)
{
	uint32_t at = idmap_get(&memo->by_key[kind], key);

	return at == IDMAP_NONE ? NULL : memo->values.items[at];
}

/* A hint that the key will be looked up soon. */
static inline void memo_prefetch(const struct memo *memo, enum memo_kind kind, uint64_t key)
{
	idmap_prefetch(&memo->by_key[kind], key);
}

/* Zeroed room under a key that is not there yet. */
void *memo_add(struct memo *memo, enum memo_kind kind, uint64_t key, size_t size);
/* Another such key for something that belongs to the memo. */
void memo_alias(struct memo *memo, enum memo_kind kind, uint64_t key, void *value);
/* A copy as valid UTF-8, of at most AGENT_MAX_NAME_BYTES of the text. */
const char *memo_text(struct memo *memo, const char *text);
/* A function without a file. Both strings have to be constants. */
struct runtime_function *memo_marker(struct memo *memo, const char *module, const char *name);
