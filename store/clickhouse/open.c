/* Opening a store: finding out what the servers are, and checking or creating the tables. */
#include <unistd.h>

#include "base/file.h"
#include "store/clickhouse/builds.h"
#include "store/clickhouse/facts.h"
#include "store/clickhouse/leases.h"
#include "store/clickhouse/schema.h"
#include "store/clickhouse/view.h"

/* A piece's stamp has eight bits for its shard. */
#define MAX_WEIGHT 256

static char *cache_dir_of(const struct store_options *options)
{
	const char *cache_home = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (options->location)
		return xasprintf("%s/cache", options->location);
	if (cache_home && *cache_home == '/')
		return xasprintf("%s/stackshift", cache_home);
	return xasprintf("%s/.cache/stackshift", home && *home ? home : ".");
}

static int connect_to(struct ch *ch, const char *url, struct http_credentials credentials,
		      struct error *error)
{
	int err = ch_address_parse(url, &ch->address, error);

	if (err)
		return err;
	ch->url = xstrdup(url);
	ch->credentials = credentials;
	ch->credentials.user = ch->address.user;
	return http_client_new(&ch->credentials, &ch->client, error);
}

int ch_clone(const struct ch *ch, struct ch **out, struct error *error)
{
	AUTO(ch) struct ch *clone = xmalloc(sizeof(*clone));

	*clone = (struct ch){ .cache_dir = xstrdup(ch->cache_dir),
			      .server = ch->server,
			      .layout = ch->layout,
			      .major_version = ch->major_version,
			      .cluster = ch->cluster ? xstrdup(ch->cluster) : NULL,
			      .replicas = ch->replicas,
			      .weight = ch->weight };

	int err = connect_to(clone, ch->url, ch->credentials, error);
	if (!err)
		*out = MOVE(clone);
	return err;
}

static void read_version(struct ch *ch)
{
	CH_EACH(row, ch, CH_NO_DATABASE, "SELECT version()")
		ch->major_version = (unsigned)strtoul(ch_text(&row), NULL, 10);
	if (!ch->major_version)
		ch_fail(ch, -EIO, "%s does not answer as ClickHouse does", ch->url);
}

static void read_cluster(struct ch *ch, const char *name)
{
	ch->replicas = ch->weight = 1;
	if ((!name || !*name) && ch->address.servers.count > 1)
		ch_fail(ch, -EINVAL,
			"each of several servers would hold a store of its own; name their cluster with "
			"?cluster=NAME, or only one of them");
	if (!name || !*name)
		return;
	ch->cluster = xstrdup(name);
	ch->weight = 0;
	CH_EACH(row, ch, CH_NO_DATABASE,
		"SELECT toUInt64(max(shard_weight)), count() FROM system.clusters WHERE cluster = %s"
		" GROUP BY shard_num",
		ch_quote(ch, name)) {
		uint64_t weight = ch_u64(&row), replicas = ch_u64(&row);

		ch->weight += (unsigned)MIN(weight, MAX_WEIGHT + 1);
		ch->replicas = MAX(ch->replicas, (unsigned)replicas);
	}
	if (!ch->weight)
		ch_fail(ch, -EINVAL,
			"ClickHouse at %s has no cluster named %s in its remote_servers",
			ch->address.servers.items[ch->server], name);
	if (ch->weight > MAX_WEIGHT)
		ch_fail(ch, -EINVAL, "the weights of the shards of %s add up to over %d", name,
			MAX_WEIGHT);
}

static void read_origins(struct ch *ch, struct facts *facts)
{
	facts_read(ch, facts, "kind IN (%d, %d, %d)", FACT_SCHEMA, FACT_LAYOUT, FACT_MARK);
	if (!ch_forgive(ch, CH_UNKNOWN_DATABASE))
		ch_forgive(ch, CH_UNKNOWN_TABLE);
}

/* Writes a row of no fold, which no read sees. On 18.16, its two copies block each other. */
static void check_replication(struct ch *ch)
{
	uint64_t probe = ch_stamp(ch, 0);

	if (ch->replicas < 2 || ch->err)
		return;
	ch_insert_select(ch, "cells (fold)", "SELECT toUInt64(%lu)", probe);
	if (ch_forgive(ch, CH_QUORUM_IS_BUSY) ||
	    ch_get(ch, "SELECT count() FROM cells WHERE kind = 0 AND fold = %lu", probe) > 1)
		ch_fail(ch, -EINVAL,
			"the cluster %s seems to store each row several times; set internal_replication to true in "
			"each of its shards",
			ch->cluster);
}

/* The version comes last, so whoever finds it finds all the rest. */
static void update_schema(struct ch *ch, const struct store_options *options, uint64_t version)
{
	struct store_layout layout = {};

	if (!version && !options->create)
		ch_fail(ch, -ENOENT,
			"there is no stackshift data in %s; `serve`, `import` or `migrate` creates it",
			ch->url);
	if (!version && !ch->err)
		ch->err = layout_choose(options->layout, &layout, &ch->error);
	ch->timeout_s = CH_SLOW;
	ch_schema_apply(ch, options->completes_tables ? 0 : version);
	check_replication(ch);
	if (!version)
		facts_write_one(ch, (struct fact){ FACT_LAYOUT,
						   .version = ch_seniority(ch_stamp(ch, 0)),
						   .numbers = { layout.step_s, layout.grain_s },
						   .text = ch->cluster });
	facts_write_one(ch, (struct fact){ FACT_SCHEMA, .version = ch_schema_version() });
}

static void check_origin(struct ch *ch, const struct fact *layout, uint64_t version)
{
	const char *named = ch->address.cluster;

	if (version > ch_schema_version())
		ch_fail(ch, -EPROTONOSUPPORT,
			"%s was written by a newer stackshift (data version %lu; this one reads up to "
			"%lu). Nothing was changed; upgrade",
			ch->url, version, ch_schema_version());
	if (layout->version && named && strcmp(named, layout->text) != 0)
		ch_fail(ch, -EINVAL, "%s was created for %s%s, which cannot change", ch->url,
			*layout->text ? "the cluster " : "a single server", layout->text);
}

static void open_store(struct ch *ch, const struct store_options *options)
{
	AUTO_CLEAR(facts) struct facts facts = {};

	read_version(ch);
	read_origins(ch, &facts);

	uint64_t version = facts_get(&facts, FACT_SCHEMA, "", "").version;
	struct fact layout = facts_get(&facts, FACT_LAYOUT, "", "");
	check_origin(ch, &layout, version);
	read_cluster(ch, layout.version ? layout.text : ch->address.cluster);
	if (facts_get(&facts, FACT_MARK, "", MARK_MIGRATING).numbers[0] &&
	    !options->may_be_migrating)
		ch_fail(ch, -EBUSY,
			"%s holds a part of a data folder; run `stackshift migrate` again to complete it",
			ch->url);
	if (version < ch_schema_version() || options->completes_tables) {
		update_schema(ch, options, version);
		read_origins(ch, &facts);
		layout = facts_get(&facts, FACT_LAYOUT, "", "");
	}
	ch->layout = (struct store_layout){ layout.numbers[0], layout.numbers[1] };
	if (ch->layout.step_s < 1 || ch->layout.grain_s < ch->layout.step_s)
		ch_fail(ch, -EUCLEAN, "%s has lost its time steps; restore a backup", ch->url);
}

int ch_open(const struct store_options *options, struct ch **out, struct error *error)
{
	AUTO(ch) struct ch *ch = xcalloc(1, sizeof(*ch));

	ch->cache_dir = cache_dir_of(options);

	int err = connect_to(ch, options->url, options->credentials, error);
	if (err)
		return err;
	ch_begin(ch, CH_QUICK);
	open_store(ch, options);
	err = ch_end(ch, error) ?: layout_check_same(options->layout, ch->layout, ch->url, error);
	if (err)
		return err;
	/* It will hold source code. Whoever needs it reports its absence. */
	file_make_dirs(ch->cache_dir, 0750, NULL);
	*out = MOVE(ch);
	return 0;
}

void ch_close(struct ch *ch)
{
	ch_leases_end(ch);
	ch_view_drop(ch);
	ch_forget_builds(ch);
	renames_clear(&ch->renames);
	http_client_free(ch->client);
	ch_address_clear(&ch->address);
	free(ch->scratch.items);
	free(ch->cluster);
	free(ch->cache_dir);
	free(ch->url);
	free(ch);
}
