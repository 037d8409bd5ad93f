/* A multiset of hashes, to cancel what two versions have in common wherever it stands. */
#pragma once

#include <stdbool.h>

#include "base/idmap.h"
#include "base/mem.h"
#include "detector/source/side.h"

struct tally_entry {
	uint32_t added[2], taken[2];
};

/* All zeros is empty. */
struct tally {
	LIST(struct tally_entry) entries;
	struct idmap by_hash;
};

static inline void tally_clear(struct tally *tally)
{
	free(tally->entries.items);
	idmap_clear(&tally->by_hash);
}

static inline struct tally_entry *tally_entry(struct tally *tally, uint64_t hash)
{
	uint32_t at = idmap_add(&tally->by_hash, hash, (uint32_t)tally->entries.count);

	return at == tally->entries.count ? LIST_ADD(&tally->entries) : &tally->entries.items[at];
}

static inline void tally_add(struct tally *tally, enum side side, uint64_t hash)
{
	tally_entry(tally, hash)->added[side]++;
}

/* Call once for each item added, after all of them: whether the other side has a twin for it. */
static inline bool tally_cancels(struct tally *tally, enum side side, uint64_t hash)
{
	struct tally_entry *entry = tally_entry(tally, hash);

	return entry->taken[side]++ < entry->added[!side];
}
