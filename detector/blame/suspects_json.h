/* Suspects as users see them. docs/detection.md describes the fields. */
#pragma once

#include "base/json.h"
#include "detector/blame/suspects.h"

json_t *suspects_to_json(const struct suspect_list *list);
