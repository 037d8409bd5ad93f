/*
 * The time that all handles share, which is ClickHouse's, and what rests on it.
 *
 * A stamp is that time in microseconds, shifted over ten random bits. Where a write must win over
 * an earlier one, it first reads that one's stamp, so no order depends on clocks that agree.
 */
#pragma once

#include "store/clickhouse/ch.h"

/* A write that took longer is not acknowledged, so none is still on its way after this long. */
#define CH_WRITE_LIMIT_S 120
/* Likewise for a fold, from the reading of its input to its commit. */
#define CH_FOLD_LIMIT_S 240
/* A reader goes by one view for no longer. */
#define CH_VIEW_LIMIT_S 300
/* So nobody works on what was true this long ago, and what only they would read can be dropped. */
#define CH_SETTLED_S (CH_FOLD_LIMIT_S + CH_VIEW_LIMIT_S + CH_SLOW + 60)

#define CH_STAMP_SHIFT 10

/*
 * These ask the server once a minute, and fail the work if the schema has become a newer one. So a
 * migration that older writers would harm raises the version first, and waits for CH_SETTLED_S.
 */
int64_t ch_now_s(struct ch *ch);
/* Higher than `after` and than the handle's earlier ones, also without its random bits. */
uint64_t ch_stamp(struct ch *ch, uint64_t after);
/* Fails the work if the stamp is older than the limit. */
void ch_require_fresh(struct ch *ch, uint64_t stamp, int64_t limit_s);

static inline int64_t ch_stamp_time(uint64_t stamp)
{
	return (int64_t)((stamp >> CH_STAMP_SHIFT) / 1000000);
}

/* The lowest stamp of that second. */
static inline uint64_t ch_stamp_at(int64_t time)
{
	return (uint64_t)time * 1000000 << CH_STAMP_SHIFT;
}

/* A version with which the earliest write wins. It is below every stamp. */
static inline uint64_t ch_seniority(uint64_t stamp)
{
	return (UINT64_C(1) << 53) - (stamp >> CH_STAMP_SHIFT);
}
