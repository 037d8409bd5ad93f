/* Limits on data sets, model files and predictions. docs/limits.md repeats them. */
#pragma once

/* Over twenty times the 450,000 that training is measured on, and about 15 GB of memory. */
#define LIMIT_TRAINING_ROWS 10000000u
/* Distinct words, folders and callees. A term has 27 bits for its name. */
#define LIMIT_TRAINING_NAMES (32u << 20)
/* Longer runs of letters are encoded data. They are cut to this. */
#define LIMIT_WORD_BYTES 64u
/* A longer function is generated code. Its words count, but it is not parsed. */
#define LIMIT_SHAPE_BYTES (256u << 10)
/* A forest gains nothing past a few hundred. */
#define LIMIT_TREES 2000u
/* Before and after compression. A model of 450,000 rows has under a megabyte. */
#define LIMIT_MODEL_BYTES (1u << 30)
/* Trainings that one model remembers. The one with the least weight goes when there are more. */
#define LIMIT_GENERATIONS 8u
/* Source text parsed in search of one prediction's counterfactuals: under half a second. */
#define LIMIT_COUNTERFACTUAL_BYTES (2u << 20)
