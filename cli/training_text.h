/* The report of `stackshift train` as text. */
#pragma once

#include "base/json.h"

void training_print(json_t *report);
