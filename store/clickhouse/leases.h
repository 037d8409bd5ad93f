/*
 * Claims and duties. Both are leases: rows that say until when a handle holds a name, which a
 * thread of the handle's own keeps renewing. So those of a dead collector run out by themselves.
 *
 * ClickHouse cannot compare and swap. To claim a name, a handle writes its lease and then reads the
 * others. Since a write is on every live replica when it returns, at least one of two rivals sees
 * the other, and whoever sees one steps back.
 */
#pragma once

#include "store/clickhouse/ch.h"

int ch_join(struct ch *ch, const char *duty, int64_t patience_s, struct error *error);
int ch_is_mine(struct ch *ch, uint64_t part, bool *out, struct error *error);

/* Fails the work with -ESTALE if another handle may have taken over one of this one's claims. */
void ch_require_claims(struct ch *ch);
/* Whether any handle holds a lease, as every running collector does. */
bool ch_has_holders(struct ch *ch);
/* Gives up every lease. */
void ch_leases_end(struct ch *ch);
