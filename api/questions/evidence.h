/* What the stored samples show of a finding: its series, the releases beside it, and its stacks. */
#pragma once

#include "base/json.h"
#include "store/store.h"

/* `finding` is what `explain` answers. A finding outlives its samples, so any part may be empty. */
int evidence_gather(const json_t *finding, struct store *store, json_t **out, struct error *error);
