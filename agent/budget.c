#include "agent/budget.h"

#include "base/clock.h"
#include "base/mem.h"

/* Aiming below the budget, and holding still near that, keeps the rate from swinging. */
#define TARGET_LOAD 0.75
#define RELAXED_LOAD 0.5
/* One burst, such as indexing a large program, must not silence the agent. */
#define LARGEST_STEP 4.0
#define LONGEST_PERIOD_NS NS_PER_S

void budget_adjust(struct budget *budget, double load)
{
	if (load >= RELAXED_LOAD && load <= 1)
		return;

	double step = MIN(MAX(load / TARGET_LOAD, 1 / LARGEST_STEP), LARGEST_STEP);
	int64_t period_ns = (int64_t)((double)budget->period_ns * step);
	budget->period_ns = MAX(MIN(period_ns, LONGEST_PERIOD_NS), budget->nominal_period_ns);
}
