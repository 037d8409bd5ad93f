/* The write-ahead log: copying it into the file, and keeping it short. */
#pragma once

#include "store/sqlite/db.h"

/* From now on, the handle's commits look after the log. */
void db_watch_log(struct db *db);
/* Outside a transaction; never waits. Returns how many of the log's pages are copied, or -1. */
int db_checkpoint(struct db *db);
uint64_t db_log_bytes(const struct db *db);
