/* Creates the tables and brings them up to date. */
#pragma once

#include "store/clickhouse/ch.h"

/* The version that this program writes. */
uint64_t ch_schema_version(void);
/*
 * Runs the migrations that follow `version`, on every server of the cluster if there is one. Any
 * number of handles may do so at once, and again.
 */
void ch_schema_apply(struct ch *ch, uint64_t version);
/* "ALTER TABLE" with the table's name, for the servers that hold its rows. */
const char *ch_alter(struct ch *ch, const char *table);
