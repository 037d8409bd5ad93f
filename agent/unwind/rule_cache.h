/* From a place in a file to its unwind rule: a bounded cache, filled as addresses are met. */
#pragma once

#include "agent/process/mappings.h"
#include "agent/unwind/rule.h"

struct rule_cache;

struct rule_cache *rule_cache_new(void);
void rule_cache_free(struct rule_cache *cache);

/*
 * offset lies inside the call if is_call, and else at the next instruction to run. The file is
 * reached through the thread if it has to be read. The result is valid until the next call.
 */
const struct rule *rule_cache_find(struct rule_cache *cache, const struct mapping *mapping,
				   struct task task, uint64_t offset, bool is_call);
