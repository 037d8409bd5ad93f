/* A flame graph as the JSON that the page and the HTML report draw; docs/api.md describes it. */
#pragma once

#include "base/json.h"
#include "collector/query_flame.h"

/* A few hundred KB compressed, and finer than any screen can show without zooming. */
#define FLAME_DEFAULT_NODES 50000

/* It is differential if its baseline has samples. */
json_t *flame_to_json(const struct named_flame *named);
