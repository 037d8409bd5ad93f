#include "detector/finding/quality.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "detector/shift/moves.h"
#include "profile/names.h"
#include "profile/profile.h"
#include "schema/wire.h"

/* A change of quality accounts for effects up to this many times its own size. */
#define REACH 1.5

static bool is_stand_in(const struct function *function)
{
	static const char *const names[] = { FRAME_TRUNCATED, FRAME_INCOMPLETE, FRAME_UNKNOWN,
					     FRAMES_FOR_LOST_NAMES };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(function->name, names[i]))
			return true;
	return false;
}

bool function_is_nameless(const struct function *function)
{
	uint64_t start;

	return is_stand_in(function) || function->flags & FRAME_FLAG_UNNAMED ||
	       text_starts_with(function->name, "0x") || name_is_unnamed(function->name, &start);
}

bool quality_explains(const struct contrast *contrast, const struct effect *effect,
		      const struct function *function)
{
	double worsened = contrast_quality_change(contrast);
	double raw = effect_share(effect, AFTER) - effect_share(effect, BEFORE);
	/* What the effect alone would do to the raw share. */
	double alone = effect->change * (1 - MIN(effect->level, 1)) / (1 + effect->change);

	/* An address is a name within one build only. */
	if (is_stand_in(function) ||
	    (function_is_nameless(function) && (effect_is_new(effect) || effect_is_gone(effect))))
		return true;
	if (!worsened)
		return false;
	if (raw / alone < 0.5)
		return fabs(worsened) >= fabs(log(contrast_scale(contrast))) / 4;
	return raw * worsened < 0 && fabs(raw) <= REACH * fabs(worsened);
}

void quality_screen(struct survey *survey)
{
	double best = 0;
	size_t kept = 0;

	LIST_EACH(candidate, &survey->candidates) {
		const struct effect *effect = &candidate->effect;
		const struct function *function =
			&survey->functions[effect_position(effect).function];
		/* A stand-in tells best what happened. */
		double rank = is_stand_in(function) +
			      fabs(effect->change) / (1 + fabs(effect->change));

		if (candidate->tag || !quality_explains(survey->contrast, effect, function)) {
			survey->candidates.items[kept++] = *candidate;
		} else if (candidate->precedence == PRECEDENCE_CERTAIN &&
			   contrast_quality_change(survey->contrast) && rank > best) {
			survey->quality = *effect;
			best = rank;
		}
	}
	survey->candidates.count = kept;
}
