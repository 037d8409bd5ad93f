/* What a training found, as JSON and in plain words. */
#pragma once

#include "detector/predict/assessment.h"

#define TRAINING_REPORT_VERSION 1

json_t *report_new(const struct assessment *assessment, const struct model_set *set);
