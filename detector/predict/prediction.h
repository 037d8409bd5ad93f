/* The risk of each function in a set of changes, as docs/prediction.md describes the JSON. */
#pragma once

#include "detector/predict/judge.h"

#define PREDICTION_VERSION 1

/* The riskiest function first. */
json_t *prediction_new(const struct judge *judge, const struct change_set *changes);
