#include "store/clickhouse/partitions.h"

#include <unistd.h>

#include "base/text.h"
#include "store/clickhouse/schema.h"

#define DELETE_POLLS 100
#define DELETE_POLL_US 100000

void partitions_clear(struct partitions *partitions)
{
	free(partitions->items);
	strtab_clear(&partitions->texts);
}

static int compare_partitions(const void *a, const void *b)
{
	return COMPARE(((const struct partition *)a)->period,
		       ((const struct partition *)b)->period);
}

/* An id is "KIND-PERIOD", "PERIOD" or "all". */
void ch_list_partitions(struct ch *ch, struct partitions *out)
{
	CH_EACH(row, ch, 0,
		"SELECT table, partition_id, sum(rows), sum(bytes_on_disk) FROM %s"
		" WHERE database = '%s' AND active GROUP BY table, partition_id",
		ch->cluster ? "parts" : "system.parts", ch->address.database) {
		const char *table = ch_text(&row), *id = ch_text(&row), *dash = strchr(id, '-');
		size_t length = strlen(table) -
				(text_ends_with(table, "_local") ? strlen("_local") : 0);
		struct partition *partition = LIST_ADD(out);

		partition->table = strtab_get(&out->texts,
					      strtab_add_span(&out->texts, table, length));
		partition->id = strtab_keep(&out->texts, id);
		partition->kind = dash ? (int)strtol(id, NULL, 10) : 0;
		partition->period = strtoll(dash ? dash + 1 : id, NULL, 10);
		partition->rows = ch_u64(&row);
		partition->bytes = ch_u64(&row);
	}
	mem_sort(out->items, out->count, sizeof(*out->items), compare_partitions);
}

static void alter(struct ch *ch, const char *table, const char *command)
{
	int timeout_s = ch->timeout_s;

	if (ch->err)
		return;
	ch->timeout_s = ch->cluster ? CH_QUICK : timeout_s;
	ch_run(ch, 0, "%s %s", ch_alter(ch, table), command);
	ch->timeout_s = timeout_s;
	if (ch->cluster)
		ch_forgive(ch, CH_TIMEOUT_EXCEEDED);
}

void ch_drop_partition(struct ch *ch, const struct partition *partition)
{
	alter(ch, partition->table,
	      ch_format(ch, "DROP PARTITION ID %s", ch_quote(ch, partition->id)));
}

static bool has_rows(struct ch *ch, const char *table, const char *condition)
{
	return ch_get(ch, "SELECT count() FROM %s WHERE %s", table, condition);
}

void ch_delete_rows(struct ch *ch, const char *table, const char *condition)
{
	if (!has_rows(ch, table, condition))
		return;
	alter(ch, table, ch_format(ch, "DELETE WHERE %s", condition));
	for (int polls = 0; polls < DELETE_POLLS && has_rows(ch, table, condition); polls++)
		usleep(DELETE_POLL_US);
}
