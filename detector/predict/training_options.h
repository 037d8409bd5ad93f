/* What a user can ask of a training. */
#pragma once

#include "detector/predict/parts.h"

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

/* -EINVAL, naming the flag, for a value that the table lets through but training cannot use. */
int training_options_check(const struct training_options *options, struct error *error);
