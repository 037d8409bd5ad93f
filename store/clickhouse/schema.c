#include "store/clickhouse/schema.h"

#include <assert.h>

#include "base/text.h"

/* 18.16 knows neither. */
#define CODEC " CODEC(ZSTD(1))"
#define CODEC_OF_TIMES " CODEC(Delta(8), ZSTD(1))"
#define SYNC_SETTINGS ", fsync_after_insert = 1, fsync_part_directory = 1"

static const char *const migrations[] = {
#include "schema/clickhouse_migrations.inc"
};

uint64_t ch_schema_version(void)
{
	return ARRAY_SIZE(migrations);
}

static const char *on_cluster(struct ch *ch)
{
	return ch->cluster ? ch_format(ch, " ON CLUSTER `%s`", ch->cluster) : "";
}

const char *ch_alter(struct ch *ch, const char *table)
{
	return ch_format(ch, "ALTER TABLE `%s`.%s%s%s", ch->address.database, table,
			 ch->cluster ? "_local" : "", on_cluster(ch));
}

/* Ends the text at the separator, and returns what follows. */
static char *split_at(char *text, const char *separator)
{
	char *at = strstr(text, separator);

	assert(at);
	*at = 0;
	return at + strlen(separator);
}

static const char *with_codecs(struct ch *ch, const char *columns)
{
	AUTO_FREE char *copy = xstrdup(columns);
	AUTO_CLEAR(buf) struct buf text = {};

	for (char *rest = copy, *column; (column = strsep(&rest, ","));)
		buf_printf(&text, "%s%s%s", column,
			   strstr(column, "_s Int64") ? CODEC_OF_TIMES : CODEC, rest ? "," : "");
	return ch_is_recent(ch) ? ch_format(ch, "%s", buf_text(&text)) : columns;
}

/* CREATE TABLE name (columns) ENGINE = engine(arguments) clauses SHARD BY key */
static void create_table(struct ch *ch, char *statement)
{
	const char *database = ch->address.database,
		   *syncing = ch_is_recent(ch) ? SYNC_SETTINGS : "";
	char *name = split_at(statement, "CREATE TABLE "), *columns = split_at(name, " (");
	char *engine = split_at(columns, ") ENGINE = "), *arguments = split_at(engine, "(");
	char *clauses = split_at(arguments, ")"), *key = split_at(clauses, "\nSHARD BY ");

	if (!ch->cluster) {
		ch_run(ch, 0, "CREATE TABLE IF NOT EXISTS `%s`.%s (%s) ENGINE = %s(%s)%s%s",
		       database, name, with_codecs(ch, columns), engine, arguments, clauses,
		       syncing);
		return;
	}
	ch_run(ch, 0,
	       "CREATE TABLE IF NOT EXISTS `%s`.%s_local%s (%s) ENGINE = Replicated%s("
	       "'/clickhouse/tables/%s/{shard}/%s/%s', '{replica}'%s%s)%s%s",
	       database, name, on_cluster(ch), with_codecs(ch, columns), engine, ch->cluster,
	       database, name, *arguments ? ", " : "", arguments, clauses, syncing);
	ch_run(ch, 0,
	       "CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s)"
	       " ENGINE = Distributed('%s', '%s', '%s_local', %s)",
	       database, name, on_cluster(ch), columns, ch->cluster, database, name,
	       strcmp(key, "0") != 0 ? key : "bitAnd(rand(), 0)");
}

static void run_migration(struct ch *ch, const char *migration)
{
	AUTO_FREE char *text = xstrdup(migration);
	AUTO_CLEAR(buf) struct buf statement = {};

	for (char *rest = text, *line; (line = text_next_line(&rest));) {
		if (text_starts_with(line, "--"))
			continue;
		buf_printf(&statement, "\n%.*s", (int)strcspn(line, ";"), line);
		if (!text_ends_with(line, ";"))
			continue;
		create_table(ch, buf_text(&statement));
		statement.size = 0;
	}
}

void ch_schema_apply(struct ch *ch, uint64_t version)
{
	ch_run(ch, CH_NO_DATABASE, "CREATE DATABASE IF NOT EXISTS `%s`%s", ch->address.database,
	       on_cluster(ch));
	for (; version < ch_schema_version(); version++)
		run_migration(ch, migrations[version]);
	if (ch->cluster)
		ch_run(ch, 0,
		       "CREATE TABLE IF NOT EXISTS `%s`.parts%s (database String, table String,"
		       " partition_id String, active UInt8, rows UInt64, bytes_on_disk UInt64)"
		       " ENGINE = Distributed('%s', 'system', 'parts')",
		       ch->address.database, on_cluster(ch), ch->cluster);
}
