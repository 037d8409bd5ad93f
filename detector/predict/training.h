/* Trains the models on a data set, and measures how far they can be trusted. */
#pragma once

#include "detector/predict/model.h"

struct training_options {
	struct parts_request parts;
	uint32_t kinds;		/* a bit for each enum model_kind; size is always trained */
	uint64_t context_lines; /* 0 tries 1 to MAX_CONTEXT_LINES */
	uint64_t trees, seed, threads;
	double recall;	     /* that the filter aims at */
	int64_t half_life_s; /* of a row's weight; 0 if none is given */
};

/* Fills a struct training_options. */
extern const struct setting training_settings[];

/*
 * `set` is empty, or holds earlier models to continue from. The report is as docs/prediction.md
 * describes it, and also has each model's `curve`. Poor scores are no error.
 */
int training_run(const struct string_list *paths, const struct training_options *options,
		 struct model_set *set, json_t **report, struct error *error);
