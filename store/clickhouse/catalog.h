/* Releases, hosts and panels as facts. */
#pragma once

#include "store/clickhouse/facts.h"
#include "store/panel.h"

#define CH_WINDOWS_TABLE "windows (kind, period_s, start_s, window_id)"

/* Gives these services a new revision. Call it after the writes that it announces. */
void ch_touch_services(struct ch *ch, const struct strtab *services, struct facts *changes);

/* The fact that makes a release known, after all that were known before. */
struct fact ch_new_release(struct ch *ch, const char *service, const char *release);

/* `last_window` is the id of the latest that was counted. */
struct fact ch_host_fact(const struct host *host, uint64_t last_window);
struct host ch_host_of(const struct fact *fact, uint64_t *last_window);

/*
 * Each seat is a fact of its own, so collectors that change different seats at once do not undo
 * each other. If two take the same seat, one of the hosts loses it again.
 */
void ch_read_panel(const struct facts *facts, const char *service, struct panel *out);
/* Adds to `changes` the seats that differ from those among `known`. */
void ch_put_panel(struct ch *ch, const struct facts *known, const char *service,
		  const struct panel *panel, struct facts *changes);
