/*
 * Windows that wait for the collector, the oldest first, in a folder or else in memory. When it is
 * full the oldest go. One thread may add while another reads and removes.
 */
#pragma once

#include "agent/metrics.h"

struct spool;

/* Takes up what an earlier agent left in the folder, which may be NULL. -EBUSY if one is there. */
int spool_open(const char *folder, uint64_t max_bytes, struct metrics *metrics, struct spool **out,
	       struct error *error);
void spool_free(struct spool *spool);

/* Synced to disk when this returns. If the disk refuses, the window is kept in memory. */
void spool_add(struct spool *spool, const struct buf *window);
/*
 * Replaces out with the window at that position, counted round the spool, and returns its number;
 * 0 if the spool is empty. Damaged windows are dropped on the way.
 */
uint64_t spool_read(struct spool *spool, size_t position, struct buf *out);
void spool_remove(struct spool *spool, uint64_t number);

size_t spool_count(struct spool *spool);
/* How many would be lost if the agent ended now. */
size_t spool_count_in_memory(struct spool *spool);
