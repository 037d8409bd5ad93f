/* The tables' partitions: what they take, and dropping them. */
#pragma once

#include "store/clickhouse/ch.h"

/* The arrivals that one partition of `slices` takes. */
#define CH_SLICES_PARTITION_S 600

/* Its sizes are those of one replica of each shard. */
struct partition {
	const char *table, *id;
	int kind; /* 0 if the table has none */
	int64_t period;
	uint64_t rows, bytes;
};

struct partitions {
	struct partition *items;
	size_t count, capacity;
	struct strtab texts;
};

/* Oldest first. */
void ch_list_partitions(struct ch *ch, struct partitions *out);
void partitions_clear(struct partitions *partitions);

static inline bool partition_is_of(const struct partition *partition, const char *table)
{
	return !strcmp(partition->table, table);
}

/* A replica that is away does either when it returns. */
void ch_drop_partition(struct ch *ch, const struct partition *partition);
/* Does nothing if no row meets the condition, and waits a little for them to go. */
void ch_delete_rows(struct ch *ch, const char *table, const char *condition);

/* All of a store_inventory that needs no reading of samples. */
int ch_take_inventory(struct ch *ch, struct store_inventory *out, struct error *error);
