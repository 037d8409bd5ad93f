/* Trains the models on a data set, and measures how far they can be trusted. */
#pragma once

#include "detector/predict/model.h"
#include "detector/predict/training_options.h"

/*
 * `set` is empty, or holds earlier models to continue from. The report is as docs/prediction.md
 * describes it, and also has each model's `curve`. Poor scores are no error.
 */
int training_run(const struct string_list *paths, const struct training_options *options,
		 struct model_set *set, json_t **report, struct error *error);
