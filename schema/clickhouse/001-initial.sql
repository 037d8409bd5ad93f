-- A file's number is the schema version that it leads to. A released file never changes.
-- Every statement must be safe to repeat, and must work on 18.16 as on current releases.
--
-- SHARD BY is not ClickHouse's. On a cluster a table becomes a replicated NAME_local, under a
-- Distributed NAME with that key; a key of 0 keeps it on the first shard. Alone, it is left out.
--
-- Times are Unix seconds. `fold`, `piece` and `stamp` are stamps (store/clickhouse/clock.h).
-- In cells, sums and trees, `kind` is that of store/parts/part.h. Only the rows of the folds
-- that `heads` lists count; docs/scaling.md has a query that shows how.

-- Small things, each true at its highest version: store/clickhouse/facts.h.
CREATE TABLE facts (
	kind UInt8, scope String, name String, version UInt64, numbers Array(Int64), text String
) ENGINE = ReplacingMergeTree(version) ORDER BY (kind, scope, name)
SETTINGS index_granularity = 256
SHARD BY 0;

-- Heartbeats and claims: store/clickhouse/leases.h.
CREATE TABLE leases (
	period_s Int64, name String, holder UInt64, stamp UInt64, until_s Int64
) ENGINE = ReplacingMergeTree(stamp) PARTITION BY period_s ORDER BY (name, holder)
SETTINGS index_granularity = 256
SHARD BY 0;

CREATE TABLE records (
	collection UInt8, id String, stamp UInt64, service String, time_s Int64, is_open UInt8,
	is_removed UInt8, body String
) ENGINE = ReplacingMergeTree(stamp) ORDER BY (collection, service, id)
SETTINGS index_granularity = 64
SHARD BY 0;

-- A sighting that knows less does not replace one that knows more, so `knows` is in the key.
CREATE TABLE functions (
	id UInt64, knows UInt8, day_s UInt64, stamp UInt64, name String, variant String, file String,
	module String, line UInt32, flags UInt32
) ENGINE = ReplacingMergeTree(day_s) ORDER BY (id, knows)
SETTINGS index_granularity = 256
SHARD BY 0;

-- Address tables, in pieces. Of one build's, the best and then the earliest counts.
CREATE TABLE symbols (
	build_id String, quality UInt32, stamp UInt64, number UInt32, total_bytes UInt64, bytes String
) ENGINE = ReplacingMergeTree() ORDER BY (build_id, quality, stamp, number)
SETTINGS index_granularity = 16
SHARD BY 0;

-- What has been stored in full, so that a resend is recognised. kind is 1 for live windows.
CREATE TABLE windows (
	kind UInt8, period_s Int64, start_s Int64, window_id UInt64
) ENGINE = ReplacingMergeTree() PARTITION BY (kind, period_s) ORDER BY (start_s, window_id)
SETTINGS index_granularity = 1024
SHARD BY 0;

-- Samples as they arrived. Every copy of a slice has the same key and shard, and the earliest wins.
-- period_s is when it arrived, not when it was sampled: only so does a partition ever stop growing,
-- after which it can be dropped. Large merges would take gigabytes, and gain nothing in that time.
CREATE TABLE slices (
	period_s Int64, service_id UInt64, start_s Int64, slice_id UInt64, piece UInt64,
	seniority UInt64, grain_s Int64, service String, release_name String, host String,
	release_id UInt64, seat_id UInt64, duration_s Int64, cpu_ns UInt64, samples UInt64,
	truncated_ns UInt64, unnamed_ns UInt64, checksum UInt64, function_ids Array(UInt64),
	inclusive Array(UInt64), self Array(UInt64), tree String
) ENGINE = ReplacingMergeTree(seniority) PARTITION BY period_s
ORDER BY (service_id, start_s, slice_id)
SETTINGS index_granularity = 32, max_bytes_to_merge_at_max_space_in_pool = 134217728,
	parts_to_delay_insert = 1000, parts_to_throw_insert = 3000
SHARD BY piece % 256;

-- The folds that count, for one service and period. Writing this row commits the last of them.
CREATE TABLE heads (
	period_s Int64, service_id UInt64, stamp UInt64, folds Array(UInt64)
) ENGINE = ReplacingMergeTree(stamp) PARTITION BY period_s ORDER BY (service_id, period_s)
SETTINGS index_granularity = 64
SHARD BY 0;

-- The slices that each fold holds. period_s is the day on which it was made.
CREATE TABLE folded (
	period_s Int64, grain_s Int64, service_id UInt64, slice_id UInt64, fold UInt64
) ENGINE = MergeTree() PARTITION BY period_s ORDER BY (grain_s, service_id, slice_id)
SETTINGS index_granularity = 1024
SHARD BY intHash32(fold);

-- A series is a release, or in the sums by host, a release on one host.
CREATE TABLE cells (
	kind UInt8, period_s Int64, service_id UInt64, fold UInt64, series_id UInt64, time_s Int64,
	service String, release_name String, host String, first_s Int64, end_s Int64,
	longest_s Int64, host_seconds UInt64, cpu_ns UInt64, samples UInt64, truncated_ns UInt64,
	unnamed_ns UInt64
) ENGINE = MergeTree() PARTITION BY (kind, period_s) ORDER BY (service_id, time_s)
SETTINGS index_granularity = 1024
SHARD BY intHash32(fold);

-- Blocks of some dozen steps serve both the reader of one function and the reader of one hour.
CREATE TABLE sums (
	kind UInt8, period_s Int64, service_id UInt64, fold UInt64, block_s Int64,
	function_id UInt64, series_id UInt64, time_s Int64, inclusive_ns UInt64, self_ns UInt64
) ENGINE = MergeTree() PARTITION BY (kind, period_s)
ORDER BY (service_id, block_s, function_id, series_id, time_s)
SETTINGS index_granularity = 2048
SHARD BY intHash32(fold);

-- profile/calltree_codec.h. A roll-up is in no head: a period's earliest replaces its grain trees.
CREATE TABLE trees (
	kind UInt8, period_s Int64, service_id UInt64, fold UInt64, release_id UInt64, time_s Int64,
	is_roll_up UInt8, tree String
) ENGINE = MergeTree() PARTITION BY (kind, period_s) ORDER BY (service_id, time_s)
SETTINGS index_granularity = 4, max_bytes_to_merge_at_max_space_in_pool = 268435456,
	parts_to_delay_insert = 1000, parts_to_throw_insert = 3000
SHARD BY intHash32(fold);
