/* One finding for each cause: what only moved, and what only came along, is folded into another. */
#pragma once

#include "detector/finding/verdicts.h"

/* Sets falls against the rises that they paid for. A rise of which little is left is a cost shift.
 */
void fold_moves(struct verdict_list *verdicts, struct survey *survey);
/* Folds a collector's work, a commit's other effects and minor ones into the largest. */
void fold_companions(struct verdict_list *verdicts, const struct survey *survey);
