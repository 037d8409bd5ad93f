#include "agent/kernel/schedule.h"

#include "base/clock.h"
#include "base/mem.h"

/* Spells start short, so that a brief recording has many, and grow with the time that has run. */
#define SHORTEST_SPELL_NS (50 * NS_PER_MS)
#define LONGEST_SPELL_NS NS_PER_S
#define SPELL_GROWTH 16

void schedule_draw(struct schedule *schedule, int64_t mean_period_ns, int64_t now_ns)
{
	int64_t unweighed_ns = 0;

	if (schedule->period_ns)
		unweighed_ns = (now_ns - schedule->start_ns) % schedule->period_ns;
	else
		schedule->first_ns = now_ns;

	int64_t wanted_ns = (now_ns - schedule->first_ns) / SPELL_GROWTH;
	wanted_ns = MIN(MAX(wanted_ns, SHORTEST_SPELL_NS), LONGEST_SPELL_NS);
	int64_t period_ns = mean_period_ns / 2 + (int64_t)rng_below(&schedule->rng, mean_period_ns);
	/* The same number whatever the period, so that the mean rate is the one asked for. */
	int64_t ticks = MAX(wanted_ns / mean_period_ns, 1);

	schedule->start_ns = now_ns;
	schedule->period_ns = period_ns;
	schedule->weight_ns = period_ns + unweighed_ns / ticks;
	schedule->length_ns = ticks * period_ns;
}
