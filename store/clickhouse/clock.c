#include "store/clickhouse/clock.h"

#include "base/clock.h"
#include "store/clickhouse/facts.h"
#include "store/clickhouse/schema.h"

#define CHECK_EVERY_NS (60 * NS_PER_S)

/* 18.16 tells only whole seconds, so this host's own clock is taken wherever it fits the answer. */
static void set_clock(struct ch *ch)
{
	int64_t asked_ns = clock_read_ns(CLOCK_BOOTTIME);
	int64_t told_ns = (int64_t)ch_get(ch, "SELECT toUInt64(toUnixTimestamp(now()))") * NS_PER_S;
	int64_t answered_ns = clock_read_ns(CLOCK_BOOTTIME);
	int64_t own_offset_ns = clock_read_ns(CLOCK_REALTIME) - answered_ns;

	if (ch->err)
		return;
	ch->clock_offset_ns = MAX(MIN(own_offset_ns, told_ns + NS_PER_S - asked_ns),
				  told_ns - answered_ns);
	ch->clock_due_ns = answered_ns + CHECK_EVERY_NS;
}

/* The layout is known once the store is open. */
static void require_own_version(struct ch *ch)
{
	if (ch->layout.step_s && ch_get(ch, "SELECT max(version) FROM facts WHERE kind = %d",
					FACT_SCHEMA) > ch_schema_version())
		ch_fail(ch, -EPROTONOSUPPORT,
			"%s has been migrated by a newer stackshift; restart as that one", ch->url);
}

static int64_t now_ns(struct ch *ch)
{
	if (clock_read_ns(CLOCK_BOOTTIME) >= ch->clock_due_ns) {
		require_own_version(ch);
		set_clock(ch);
	}
	return clock_read_ns(CLOCK_BOOTTIME) + ch->clock_offset_ns;
}

int64_t ch_now_s(struct ch *ch)
{
	return now_ns(ch) / NS_PER_S;
}

uint64_t ch_stamp(struct ch *ch, uint64_t after)
{
	uint64_t us = MAX((uint64_t)(now_ns(ch) / NS_PER_US),
			  (MAX(after, ch->last_stamp) >> CH_STAMP_SHIFT) + 1);
	uint64_t stamp = us << CH_STAMP_SHIFT | arc4random_uniform(1 << CH_STAMP_SHIFT);

	/* One stamp from a clock that was ahead must not carry all later ones with it. */
	if (ch_stamp_time(stamp) <= ch_now_s(ch) + 1)
		ch->last_stamp = stamp;
	return stamp;
}

void ch_require_fresh(struct ch *ch, uint64_t stamp, int64_t limit_s)
{
	if (ch_now_s(ch) - ch_stamp_time(stamp) > limit_s)
		ch_fail(ch, -EIO, "%s took over %ld s for a write, which must be made again",
			ch->url, limit_s);
}
