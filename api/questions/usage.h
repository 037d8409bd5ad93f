/* Which releases ran when, as JSON. */
#pragma once

#include "base/json.h"
#include "collector/query_usage.h"

/* About one for each two pixels of a phone's chart. */
#define ROLLOUT_STEPS 200

json_t *rollout_to_json(const struct rollout *rollout);
