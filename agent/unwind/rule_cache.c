#include "agent/unwind/rule_cache.h"

#include "agent/unwind/cfi.h"

/* 49,152 rules in 2.3 MB. A busy server's stacks go through a few thousand addresses. */
#define SET_BITS 14
#define WAYS 3

struct entry {
	uint64_t place;
	uint32_t serial;
	struct rule rule;
};

struct rule_cache {
	struct fde_reader reader;
	struct entry sets[1 << SET_BITS][WAYS]; /* the newest first */
};

struct rule_cache *rule_cache_new(void)
{
	return xcalloc(1, sizeof(struct rule_cache));
}

void rule_cache_free(struct rule_cache *cache)
{
	if (cache)
		fde_reader_clear(&cache->reader);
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

static struct rule make_rule(struct rule_cache *cache, struct image *image, uint64_t offset,
			     bool is_call)
{
	uint64_t address, function_start = 0;
	struct rule rule = {};
	struct fde fde;

	if (elf_layout_address(&image->layout, offset, &address) &&
	    fde_find(&cache->reader, image, address, &fde)) {
		elf_layout_offset(&image->layout, fde.start, &function_start);
		if (!cfi_rule_at(&fde, address, &rule))
			rule = (struct rule){};
	}
	/* Go handles signals on another stack, which only its frame pointers lead away from. */
	if (rule.kind == RULE_NONE && !image->layout.is_go &&
	    returns_from_signal(image, offset + is_call))
		rule = (struct rule){ .kind = RULE_SIGNAL, .is_signal_frame = true };
	/* A Go function that has made a call has a frame pointer. */
	if (rule.kind == RULE_NONE && !(image->layout.is_go && is_call))
		arch_derive_rule(read_code, image, offset + is_call, &rule);
	rule.function_start = function_start;
	rule.is_return_site = is_call && (rule.is_signal_frame || ends_call(image, offset));
	return rule;
}

const struct rule *rule_cache_find(struct rule_cache *cache, const struct mapping *mapping,
				   pid_t tid, uint64_t offset, bool is_call)
{
	static const struct rule unreadable;
	struct image *image = mapping->image;
	uint64_t place = 2 * offset + is_call;
	uint64_t hash = (place + ((uint64_t)image->serial << 40)) * 0x9e3779b97f4a7c15;
	struct entry *set = cache->sets[hash >> (64 - SET_BITS)];

	for (size_t way = 0; way < WAYS; way++)
		if (set[way].place == place && set[way].serial == image->serial)
			return &set[way].rule;
	if (!image_reach(image, tid, mapping->start, mapping->end))
		return &unreadable;
	memmove(set + 1, set, (WAYS - 1) * sizeof(*set));
	set[0] = (struct entry){ place, image->serial, make_rule(cache, image, offset, is_call) };
	return &set[0].rule;
}
