#include "store/layout.h"

#include <inttypes.h>

#include "base/timestamp.h"
#include "store/parts/part.h"

#define DEFAULT_STEP_S 60
#define DEFAULT_GRAIN_STEPS 15

int layout_choose(struct store_layout wanted, struct store_layout *out, struct error *error)
{
	int64_t step_s = wanted.step_s ? wanted.step_s : DEFAULT_STEP_S;

	if (step_s < 1 || step_s > DAY_S || wanted.grain_s < 0 || wanted.grain_s > WEEK_S)
		return error_set(error, -EINVAL,
				 "the base step can be up to a day, and the grain up to a week");
	if (wanted.grain_s % step_s)
		return error_set(error, -EINVAL,
				 "the grain must be a multiple of the base step, %" PRId64 "s",
				 step_s);
	*out = (struct store_layout){ step_s, wanted.grain_s ?: DEFAULT_GRAIN_STEPS * step_s };
	return 0;
}

/* A grain alone is for an existing store to judge, whose step may not be the default. */
int store_check_layout(struct store_layout layout, struct error *error)
{
	return layout_choose((struct store_layout){ layout.step_s ?: 1, layout.grain_s }, &layout,
			     error);
}

int layout_check_same(struct store_layout wanted, struct store_layout stored, const char *name,
		      struct error *error)
{
	if ((wanted.step_s && wanted.step_s != stored.step_s) ||
	    (wanted.grain_s && wanted.grain_s != stored.grain_s))
		return error_set(error, -EINVAL,
				 "%s was created with a base step of %" PRId64
				 "s and a grain of %" PRId64 "s, which cannot change",
				 name, stored.step_s, stored.grain_s);
	return 0;
}

int64_t layout_period_s(struct store_layout layout)
{
	return part_period_s(PART_LONG_TREE, layout);
}
