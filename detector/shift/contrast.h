/* Compares the two sides of a design, function by function. docs/detection.md has the method. */
#pragma once

#include "detector/shift/guards.h"
#include "detector/shift/onset.h"
#include "detector/shift/ranking.h"
#include "detector/shift/stats.h"

/* Rebuilding a program moves its functions by a percent or so, which no commit can answer for. */
#define MIN_RELATIVE_CHANGE 0.02
/* A function with this share is above all stacks, but for those that lost their root. */
#define ROOT_SHARE 0.97

struct effect {
	struct subject subject;
	bool is_measured; /* if not, only the sides are set */
	struct trace_side sides[2];

	/* The change of share against the bulk, in units of the before side's whole CPU. */
	double change, low, high; /* with its 95% interval */
	double level;		  /* the share that it changed from */
	double doubt;		  /* the probability that it has the other sign */
	enum objection objection; /* looked for only if doubt is small */

	int64_t from, to; /* the subject's nearest other shifts, or INT64_MIN and INT64_MAX */
	bool went_back;	  /* the shift at `to` undid it */
	bool came_back;	  /* it undid the shift at `from`, less than a day old */
	bool is_off_time; /* it did not begin at the design's time */
};

struct contrast;

/* NULL if a side has no cells. design must outlive the contrast. */
struct contrast *contrast_new(const struct design *design, struct panel_reader reader);
void contrast_free(struct contrast *contrast);
DEFINE_AUTO(contrast, struct contrast, contrast_free)

const struct bulk *contrast_bulk(const struct contrast *contrast);
/* A contrast starts with the bulk's first scale. */
void contrast_set_scale(struct contrast *contrast, size_t number);
double contrast_scale(const struct contrast *contrast);
/* How the share of truncated stacks, plus that of stacks with unnamed frames, jumped; or 0. */
double contrast_quality_change(const struct contrast *contrast);

/*
 * The subjects worth measuring, the largest first: each function, and its self where that differs.
 */
size_t contrast_subject_count(const struct contrast *contrast);
struct subject contrast_subject(const struct contrast *contrast, size_t rank);
/* The larger of its two shares. */
double contrast_share(const struct contrast *contrast, size_t rank);
/* Cheap: false if its sums alone show that it did not move by min_change. */
bool contrast_may_move(const struct contrast *contrast, size_t rank, double min_change);
/*
 * The doubt that the subject of this rank may have if the whole contrast is to err with
 * probability error_rate. Large functions get more of it: they are few, and matter most.
 */
double contrast_doubt_limit(const struct contrast *contrast, size_t rank, double error_rate);

/* design may be NULL, or have the contrast's own sides extended to other releases. */
struct effect contrast_measure(struct contrast *contrast, const struct design *design,
			       const struct subject *subject);

/* When the subject's change began. The caller frees the items. */
struct onset_list contrast_onsets(struct contrast *contrast, const struct subject *subject);

static inline double effect_deviation(const struct effect *effect)
{
	return (effect->high - effect->low) / (2 * Z_95);
}

static inline double effect_share(const struct effect *effect, int side)
{
	return effect->sides[side].count / effect->sides[side].samples;
}

/* Of its first function by either measure, as sampled on that side of the design. */
static inline double effect_share_by(const struct effect *effect, const struct design *design,
				     enum measure measure, enum role role)
{
	return design_share(design, effect->subject.functions[0], measure, role, effect->from,
			    effect->to);
}

/* Whether the effect is at least min_change, beyond doubt_limit, and without objection. */
bool effect_holds(const struct effect *effect, double min_change, double doubt_limit);
