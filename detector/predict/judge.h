/* Scores functions' changes with one model. One thread at a time. */
#pragma once

#include "detector/predict/model.h"
#include "detector/predict/production.h"

struct judge {
	struct model_set *set; /* gains the names of new terms */
	const struct model *model;
	double recall;			     /* that it aims at as a filter; 0 if it is none */
	float threshold;		     /* a risk at or above it is flagged */
	const struct production *production; /* may be NULL */
	const char *team, *tenure;	     /* likewise */
	size_t files_changed;
	struct parser *parser;
};

/* 0 for a function that was removed, or a change of no lines. */
float judge_risk(const struct judge *judge, const struct function_change *function);

static inline bool judge_flags(const struct judge *judge, float risk)
{
	return risk >= judge->threshold;
}
