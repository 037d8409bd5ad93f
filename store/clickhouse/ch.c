#include "store/clickhouse/ch.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Whatever the user's profile says: no partial answer, and no insert that is only queued. */
#define SETTINGS                                                                                \
	"wait_end_of_query=1&default_format=RowBinary&skip_unavailable_shards=0"                \
	"&max_replica_delay_for_distributed_queries=5"                                          \
	"&fallback_to_stale_replicas_for_distributed_queries=0&load_balancing=in_order"         \
	"&connect_timeout_with_failover_ms=1000&insert_distributed_sync=1&insert_deduplicate=0" \
	"&read_overflow_mode=throw&result_overflow_mode=throw&timeout_overflow_mode=throw"      \
	"&group_by_overflow_mode=throw&set_overflow_mode=throw&sort_overflow_mode=throw"        \
	"&transfer_overflow_mode=throw&distinct_overflow_mode=throw"                            \
	"&max_bytes_before_external_sort=268435456&max_ast_elements=4000000&max_expanded_ast_elements=4000000"
/* 18.16 refuses settings that it does not know. */
#define LATER_SETTINGS                                                                                    \
	"&async_insert=0&max_partitions_per_insert_block=0&do_not_merge_across_partitions_select_final=0" \
	"&parallel_distributed_insert_select=0"
/* By default, a partition over 50 GB cannot be dropped. */
#define DROPPING_VERSION 24
#define DROPPING_SETTINGS "&max_partition_size_to_drop=0"
#define WIDE_SETTINGS "&max_block_size=64"

#define QUORUM_TIMEOUT_MS 10000
/* 18.16 takes one quorum insert at a time into a table, and each takes some tens of ms. */
#define QUORUM_TURN_WAIT_NS (5 * NS_PER_S)
#define QUORUM_PAUSE_US 40000
#define MESSAGE_BYTES 300
#define QUERY_SIZE_STEP 65536

void ch_begin(struct ch *ch, enum ch_patience patience)
{
	if (!ch->depth++)
		ch->timeout_s = patience;
}

int ch_end(struct ch *ch, struct error *error)
{
	int err = ch->err ? error_set(error, ch->err, "%s", ch->error.text) : 0;

	if (--ch->depth)
		return err;
	ch->err = ch->code = 0;
	LIST_EACH(text, &ch->scratch)
		free(*text);
	ch->scratch.count = 0;
	return err;
}

void ch_fail(struct ch *ch, int err, const char *format, ...)
{
	va_list args;

	if (ch->err)
		return;
	ch->err = err;
	va_start(args, format);
	vsnprintf(ch->error.text, sizeof(ch->error.text), format, args);
	va_end(args);
}

bool ch_forgive(struct ch *ch, enum ch_code code)
{
	if (!ch->err || ch->code != (int)code)
		return false;
	ch->err = ch->code = 0;
	return true;
}

struct statement {
	enum ch_manner manner;
	const char *sql;
	const struct buf *rows; /* of an insert */
	unsigned quorum;
};

static char *url_of(const struct ch *ch, const struct statement *statement)
{
	struct buf url = {};

	/* The server sets this much aside for every statement. Shards get a longer form of it. */
	buf_printf(&url, "%s/?" SETTINGS "%s%s&max_query_size=%zu&distributed_ddl_task_timeout=%d",
		   ch->address.servers.items[ch->server], ch_is_recent(ch) ? LATER_SETTINGS : "",
		   statement->manner & CH_WIDE ? WIDE_SETTINGS : "",
		   (4 * strlen(statement->sql) / QUERY_SIZE_STEP + 2) * QUERY_SIZE_STEP,
		   ch->timeout_s / 5);
	buf_printf(&url, "&max_execution_time=%d%s", ch->timeout_s,
		   ch->major_version >= DROPPING_VERSION ? DROPPING_SETTINGS : "");
	if (!(statement->manner & CH_NO_DATABASE))
		buf_printf(&url, "&database=%s", ch->address.database);
	if (statement->quorum > 1)
		buf_printf(&url, "&insert_quorum=%u&insert_quorum_timeout=%d", statement->quorum,
			   QUORUM_TIMEOUT_MS);
	if (statement->rows) {
		buf_add_text(&url, "&query=");
		for (const char *c = statement->sql; *c; c++)
			buf_printf(&url, "%%%02x", (unsigned char)*c);
	}
	return buf_take_text(&url);
}

static void note_refusal(struct ch *ch, const char *server, struct http_reply *reply)
{
	char *body = buf_text(&reply->body), *words = strstr(body, "DB::");
	const char *code = strstr(body, "Code: ");

	words = words ? strchr(words, ' ') ?: words : body;
	words[strnlen(words, MESSAGE_BYTES)] = 0;
	*(strstr(words, ", e.what()") ?: strchr(words, 0)) = 0;

	AUTO_FREE char *shown = text_printable(text_trim(words), false);
	ch->code = code ? (int)strtol(code + strlen("Code: "), NULL, 10) : 0;
	ch_fail(ch, -EIO, "ClickHouse at %s answered %ld: %s", server, reply->status, shown);
}

/* Returns the error of the exchange itself, if there was one. */
static int send_once(struct ch *ch, const struct statement *statement, struct ch_rows *out)
{
	const char *server = ch->address.servers.items[ch->server];
	AUTO_FREE char *url = url_of(ch, statement);
	AUTO_CLEAR(http_reply) struct http_reply reply = {};
	struct http_request request = { "POST",
					url,
					"application/octet-stream",
					statement->sql,
					strlen(statement->sql),
					.is_patient = true,
					.timeout_s = ch->timeout_s };
	struct error cause = {};

	if (statement->rows) {
		request.body = statement->rows->data;
		request.body_size = statement->rows->size;
	}
	request.sink = ch_rows_receive(out, ch->cache_dir);

	int err = http_client_send(ch->client, &request, &reply, &cause);
	int spool_err = ch_rows_finish(out, request.sink);
	if (spool_err)
		ch_fail(ch, -EIO, "cannot keep a long answer in %s: %s", ch->cache_dir,
			strerror(-spool_err));
	if (err)
		ch_fail(ch, -EIO, "cannot reach ClickHouse at %s: %s", server, cause.text);
	else if (reply.status != 200)
		note_refusal(ch, server, &reply);
	if (ch->err)
		ch_rows_clear(out);
	return spool_err ? 0 : err;
}

/* Any server can pass a statement on to the shards, so one that fails gives way to the next. */
static struct ch_rows send_statement(struct ch *ch, const struct statement *statement)
{
	size_t servers = ch->address.servers.count;
	struct ch_rows rows = {};

	for (size_t tried = 1; !ch->err; tried++) {
		int err = send_once(ch, statement, &rows);

		if (!ch->err || ch->code == CH_TOO_FEW_LIVE_REPLICAS ||
		    ch->code == CH_QUORUM_IS_BUSY)
			break;
		ch->server = (ch->server + 1) % servers;
		if (err == -ECONNABORTED && tried < servers && !(statement->manner & CH_ONCE))
			ch->err = 0;
	}
	return rows;
}

static void send_and_discard(struct ch *ch, const struct statement *statement)
{
	struct ch_rows rows = send_statement(ch, statement);

	ch_rows_clear(&rows);
}

static const char *keep(struct ch *ch, char *text)
{
	return *LIST_ADD(&ch->scratch) = text;
}

/* Declares `text` as the format filled in. */
#define FORMATTED(text, format)                          \
	va_list args;                                    \
	va_start(args, format);                          \
	AUTO_FREE char *text = xvasprintf(format, args); \
	va_end(args)

struct ch_rows ch_select(struct ch *ch, enum ch_manner manner, const char *format, ...)
{
	FORMATTED(sql, format);
	return send_statement(ch, &(struct statement){ manner, sql });
}

bool ch_next(struct ch *ch, struct ch_rows *rows)
{
	if (rows->in.failed)
		ch_fail(ch, -EIO, "%s gave an answer that is cut short, or not ClickHouse's",
			ch->url);
	return !ch->err && ch_rows_next(rows);
}

uint64_t ch_get(struct ch *ch, const char *format, ...)
{
	uint64_t value = 0;

	FORMATTED(sql, format);
	CH_EACH(row, ch, 0, "%s", sql)
		value = ch_u64(&row);
	return value;
}

void ch_run(struct ch *ch, enum ch_manner manner, const char *format, ...)
{
	FORMATTED(sql, format);
	send_and_discard(ch, &(struct statement){ manner, sql });
}

/* Both refusals come before the rows are committed. */
static void insert_with_quorum(struct ch *ch, struct statement statement)
{
	int64_t deadline_ns = 0;

	for (statement.quorum = ch->replicas; !ch->err;) {
		send_and_discard(ch, &statement);
		deadline_ns = deadline_ns ?: clock_monotonic_ns() + QUORUM_TURN_WAIT_NS;
		if (statement.quorum > 1 && ch_forgive(ch, CH_TOO_FEW_LIVE_REPLICAS))
			statement.quorum--;
		else if (clock_monotonic_ns() < deadline_ns && ch_forgive(ch, CH_QUORUM_IS_BUSY))
			usleep(arc4random_uniform(QUORUM_PAUSE_US));
		else
			return;
	}
}

void ch_insert(struct ch *ch, enum ch_manner manner, const char *table, const struct buf *rows)
{
	AUTO_FREE char *sql = xasprintf("INSERT INTO %s FORMAT RowBinary", table);

	if (rows->size)
		insert_with_quorum(ch, (struct statement){ manner, sql, rows });
}

void ch_insert_select(struct ch *ch, const char *table, const char *format, ...)
{
	FORMATTED(select, format);

	AUTO_FREE char *sql = xasprintf("INSERT INTO %s %s", table, select);
	insert_with_quorum(ch, (struct statement){ CH_ONCE | CH_WIDE, sql });
}

const char *ch_format(struct ch *ch, const char *format, ...)
{
	FORMATTED(text, format);
	return keep(ch, MOVE(text));
}

static void add_literal(struct buf *sql, const char *text)
{
	buf_add_u8(sql, '\'');
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		if (*c < 0x80 && (isalnum(*c) || strchr("-_./", *c)))
			buf_add_u8(sql, *c);
		else
			buf_printf(sql, "\\x%02x", *c);
	buf_add_u8(sql, '\'');
}

const char *ch_quote(struct ch *ch, const char *text)
{
	struct buf sql = {};

	add_literal(&sql, text);
	return keep(ch, buf_take_text(&sql));
}

const char *ch_in_ids(struct ch *ch, const char *column, const uint64_t *ids, size_t count)
{
	struct buf sql = {};

	if (!count)
		return "1 = 0";
	buf_printf(&sql, "%s IN ", column);
	for (size_t i = 0; i < count; i++)
		buf_printf(&sql, "%c%lu", i ? ',' : '(', ids[i]);
	buf_add_u8(&sql, ')');
	return keep(ch, buf_take_text(&sql));
}

/* Every table of texts holds the empty one. */
const char *ch_in_texts(struct ch *ch, const char *column, const struct strtab *texts)
{
	struct buf sql = {};

	buf_printf(&sql, "%s IN ", column);
	for (uint32_t i = 0; i < strtab_count(texts); i++) {
		buf_add_u8(&sql, i ? ',' : '(');
		add_literal(&sql, strtab_get(texts, i));
	}
	buf_add_u8(&sql, ')');
	return keep(ch, buf_take_text(&sql));
}
