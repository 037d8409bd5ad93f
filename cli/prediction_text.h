/* A prediction (detector/predict/prediction.h) for a terminal, and for a pull request. */
#pragma once

#include "base/json.h"

void prediction_print(const json_t *prediction);
/* Names and paths stay text in it, and it fits into one comment on GitHub. */
void prediction_print_markdown(const json_t *prediction);
