/* One finding for each cause: what only came along is folded into another. */
#pragma once

#include "detector/finding/verdicts.h"
#include "detector/shift/moves.h"

/* Whether the same commit is blamed for both. */
enum authorship authorship_of(const struct verdict *a, const struct verdict *b);
void fold_into(struct verdict *verdict, struct verdict *into, const char *relation);
/* Folds a collector's work, a commit's other effects and minor ones into the largest. */
void fold_companions(struct verdict_list *verdicts, const struct survey *survey);
