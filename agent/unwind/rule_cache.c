#include "agent/unwind/rule_cache.h"

#include "agent/limits.h"
#include "agent/unwind/cfi.h"
#include "agent/unwind/go_roots.h"
#include "base/idmap.h"
#include "schema/limits.h"

/* A key is the image's serial, the offset and is_call. */
#define KEY_SERIAL_SHIFT 33
_Static_assert(2 * LIMIT_BINARY_BYTES <= UINT64_C(1) << KEY_SERIAL_SHIFT, "offsets fit a key");

/* Rules lie in order of first use, so those of one stack share cache lines. */
struct rule_cache {
	struct fde_reader reader;
	struct idmap by_key;
	struct rule rules[AGENT_MAX_RULES];
};

struct rule_cache *rule_cache_new(void)
{
	return xcalloc(1, sizeof(struct rule_cache));
}

void rule_cache_free(struct rule_cache *cache)
{
	if (!cache)
		return;
	fde_reader_clear(&cache->reader);
	idmap_clear(&cache->by_key);
	free(cache);
}

static size_t read_code(void *image, uint64_t offset, void *out, size_t size)
{
	return image_read(image, offset, out, size);
}

static bool ends_call(struct image *image, uint64_t offset)
{
	uint8_t code[ARCH_CALL_MAX_BYTES];

	return image_read(image, offset + 1 - sizeof(code), code, sizeof(code)) == sizeof(code) &&
	       arch_ends_in_call(code);
}

static bool returns_from_signal(struct image *image, uint64_t offset)
{
	uint8_t code[ARCH_SIGNAL_RETURN_MAX_BYTES];

	return arch_is_signal_return(code, image_read(image, offset, code, sizeof(code)));
}

/* Go handles signals on another stack, and a Go function that has made a call has a frame. */
static struct rule rule_without_table(struct image *image, uint64_t address, uint64_t offset,
				      bool is_call)
{
	bool is_go = image->layout.is_go;
	struct rule rule = {};

	if (is_go && go_is_root(image, address))
		return (struct rule){ .kind = RULE_GO_ROOT };
	if (!is_go && returns_from_signal(image, offset + is_call))
		return (struct rule){ .kind = RULE_SIGNAL, .is_signal_frame = true };
	if (!is_go || !is_call)
		arch_derive_rule(read_code, image, offset + is_call, image->build.has_v8_builtins,
				 &rule);
	return rule;
}

static struct rule make_rule(struct rule_cache *cache, struct image *image, uint64_t offset,
			     bool is_call)
{
	uint64_t address = 0;
	struct rule rule;
	struct fde fde;
	bool has_fde = elf_layout_address(&image->layout, offset, &address) &&
		       fde_find(&cache->reader, image, address, &fde);

	if (!has_fde || !cfi_rule_at(&fde, address, &rule))
		rule = rule_without_table(image, address, offset, is_call);
	if (has_fde)
		elf_layout_offset(&image->layout, fde.start, &rule.function_start);
	rule.is_return_site = is_call && (rule.is_signal_frame || ends_call(image, offset));
	return rule;
}

const struct rule *rule_cache_find(struct rule_cache *cache, const struct mapping *mapping,
				   struct task task, uint64_t offset, bool is_call)
{
	static const struct rule unreadable;
	struct image *image = mapping->image;

	if (offset >= LIMIT_BINARY_BYTES)
		return &unreadable;

	uint64_t key = (uint64_t)image->serial << KEY_SERIAL_SHIFT | offset << 1 | is_call;
	uint32_t at = idmap_get(&cache->by_key, key);
	if (at != IDMAP_NONE)
		return &cache->rules[at];
	if (!image_reach(image, task, mapping->start, mapping->end))
		return &unreadable;
	/* Starting afresh drops those of programs that are gone; the others soon come back. */
	if (cache->by_key.count == AGENT_MAX_RULES)
		idmap_clear(&cache->by_key);
	at = idmap_add(&cache->by_key, key, cache->by_key.count);
	cache->rules[at] = make_rule(cache, image, offset, is_call);
	return &cache->rules[at];
}
