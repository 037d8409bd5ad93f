/*
 * A handle on ClickHouse, and statements over its HTTP interface.
 *
 * ClickHouse has no transactions. Work is instead ordered so that every prefix of it leaves a store
 * that reads right, and rows are keyed so that writing them twice changes nothing.
 *
 * The first failure after ch_begin sticks: every later statement does nothing, and ch_end reports
 * it. So the code between them checks no results, and never writes past a step that failed.
 */
#pragma once

#include "base/hash.h"
#include "store/backend.h"
#include "store/clickhouse/address.h"
#include "store/clickhouse/rows.h"
#include "store/layout.h"
#include "store/renames.h"

struct ch {
	char *url, *cache_dir;
	struct ch_address address;
	struct http_credentials credentials;
	struct http_client *client;
	size_t server; /* the one in use */
	struct store_layout layout;

	unsigned major_version;
	char *cluster;	   /* NULL for a single server */
	unsigned replicas; /* of the shard with the most */
	unsigned weight;   /* of all shards */

	unsigned depth; /* work nests */
	int timeout_s;
	int err;
	struct error error;
	int code; /* ClickHouse's own, of that failure; 0 if it gave none */
	LIST(char *) scratch;

	/* clock.h */
	int64_t clock_offset_ns, clock_due_ns;
	uint64_t last_stamp;

	struct ch_view *view;
	struct renames renames;
	uint64_t renames_revision;
	uint64_t pending_slices; /* as last counted */
	int64_t pending_due;
	struct ch_builds *builds;
	struct ch_leases *leases;
};

STORE_BACKEND(ch, ch);
DEFINE_AUTO(ch, struct ch, ch_close)

/* Another handle on the same store, for another thread. It has said nothing to the server yet. */
int ch_clone(const struct ch *ch, struct ch **out, struct error *error);

/* Whether the servers know the settings and codecs that came after 18.16. */
static inline bool ch_is_recent(const struct ch *ch)
{
	return ch->major_version >= 22;
}

/* How long one statement may take, in seconds. */
enum ch_patience { CH_QUICK = 30, CH_SLOW = 300 };

void ch_begin(struct ch *ch, enum ch_patience patience);
int ch_end(struct ch *ch, struct error *error);
/* Fails the work, unless it has failed already. */
void ch_fail(struct ch *ch, int err, const char *format, ...) __attribute__((format(printf, 3, 4)));

enum ch_code {
	CH_UNKNOWN_TABLE = 60,
	CH_UNKNOWN_DATABASE = 81,
	CH_TIMEOUT_EXCEEDED = 159,
	CH_TOO_FEW_LIVE_REPLICAS = 285,
	CH_QUORUM_IS_BUSY = 286,
};

/* Forgets the failure if ClickHouse gave this code for it, and says whether it did. */
bool ch_forgive(struct ch *ch, enum ch_code code);

/* How a statement is sent. Flags. */
enum ch_manner {
	CH_WIDE = 1,	    /* reads rows of many kilobytes, so only few at a time */
	CH_ONCE = 2,	    /* not sent again if its fate is unknown, since its rows would add up */
	CH_NO_DATABASE = 4, /* works before the database exists */
};

/* Clear the rows before ch_end. Further statements may run while they are read. */
struct ch_rows ch_select(struct ch *ch, enum ch_manner manner, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Declares `row` and runs the loop's body, which must read every column, for each row. */
#define CH_EACH(row, ch, manner, ...)                                                     \
	for (AUTO_CLEAR(ch_rows) struct ch_rows row = ch_select(ch, manner, __VA_ARGS__); \
	     ch_next(ch, &row);)
/* Whether another row follows. An answer that ends inside a row fails the work. */
bool ch_next(struct ch *ch, struct ch_rows *rows);
/* The one UInt64 that a statement gives; 0 if it gives none. */
uint64_t ch_get(struct ch *ch, const char *format, ...) __attribute__((format(printf, 2, 3)));
void ch_run(struct ch *ch, enum ch_manner manner, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/*
 * An insert returns once every live replica has its rows, so that any of them can answer the next
 * read. Its rows must all belong to one shard. Those of one partition appear all at once.
 */
void ch_insert(struct ch *ch, enum ch_manner manner, const char *table, const struct buf *rows);
/* The same for the rows of a SELECT, with CH_ONCE and CH_WIDE. */
void ch_insert_select(struct ch *ch, const char *table, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Pieces of SQL. They last until the outermost ch_end. */
const char *ch_format(struct ch *ch, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *ch_quote(struct ch *ch, const char *text);
/* Conditions: "COLUMN IN (...)", or one that is false for an empty list. */
const char *ch_in_ids(struct ch *ch, const char *column, const uint64_t *ids, size_t count);
const char *ch_in_texts(struct ch *ch, const char *column, const struct strtab *texts);

/* What stands for the name of a service or a release in a key. */
static inline uint64_t ch_name_id(const char *name)
{
	return hash_text(name, 0);
}

/* The series of a release; host is NULL for all hosts together. */
static inline uint64_t ch_series_id(const char *release, const char *host)
{
	return host ? hash_text(host, ch_name_id(release)) | 1 : ch_name_id(release);
}
