/* Everything but samples and records. Writing any of it again changes nothing. */
#include "store/clickhouse/catalog.h"
#include "base/timestamp.h"
#include "store/clickhouse/functions.h"
#include "store/clickhouse/view.h"
#include "store/migrate/copier.h"

#define FACTS_AT_ONCE 100000

static void copy_ids_of_period(struct copier *copier, int64_t period, int64_t end)
{
	AUTO_CLEAR(buf) struct buf rows = {};
	/* A checksum that SQLite can add up without an overflow. */
	uint64_t copied = ch_get(copier->ch,
				 "SELECT sum(bitAnd(window_id, 16777215) + 1) FROM windows FINAL"
				 " WHERE period_s = %ld",
				 period);

	if (copied == (uint64_t)db_get(copier->db,
				       "SELECT sum((id_hash & 16777215) + 1) FROM windows"
				       " WHERE start >= ? AND start < ?",
				       INT(period), INT(end)))
		return;
	DB_EACH(row, copier->db,
		"SELECT is_live, start, id_hash FROM windows WHERE start >= ? AND start < ?",
		INT(period), INT(end)) {
		buf_add_u8(&rows, (uint8_t)rows_int(&row, 0));
		ch_add_numbers(&rows, period, rows_int(&row, 1), rows_int(&row, 2));
		if (rows.size < COPY_BYTES)
			continue;
		ch_insert(copier->ch, 0, CH_WINDOWS_TABLE, &rows);
		rows.size = 0;
	}
	ch_insert(copier->ch, 0, CH_WINDOWS_TABLE, &rows);
}

void copy_window_ids(struct copier *copier)
{
	int64_t period_s = store_expiry_period_s(copier->source);

	for (int64_t from = 0, start;
	     !copier->ch->err &&
	     (start = db_get(copier->db, "SELECT min(start) FROM windows WHERE start >= ?",
			     INT(from)));) {
		from = timestamp_floor(start, period_s) + period_s;
		copy_ids_of_period(copier, from - period_s, from);
	}
}

static void copy_mark(struct ch *ch, const char *name, int64_t time)
{
	struct fact mark = facts_get(&ch->view->marks, FACT_MARK, "", name);

	if (time != mark.numbers[0])
		facts_move_mark(ch, name, mark.version, time);
}

void copy_marks(struct copier *copier)
{
	struct detail_marks marks = db_read_marks(copier->db);

	ch_view_take(copier->ch);
	if (copier->db->err)
		return;
	copy_mark(copier->ch, MARK_STEP_STACKS, marks.step_stacks_since);
	copy_mark(copier->ch, MARK_DETAIL, marks.detail_since);
}

static void put(struct ch *ch, struct facts *facts, struct fact fact)
{
	facts_put(facts, fact);
	if (facts->count < FACTS_AT_ONCE)
		return;
	facts_write(ch, facts);
	facts_clear(facts);
}

/* SQLite's ids rank the releases, below any that ClickHouse will come to know. */
static void put_releases(struct copier *copier, struct facts *facts)
{
	struct ch *ch = copier->ch;
	uint64_t stamp = ch_stamp(ch, 0);

	DB_EACH(row, copier->db,
		"SELECT s.name, r.name, r.id, first_seen, last_seen, source, repo, commit_hash, canaries"
		" FROM releases r JOIN services s ON s.id = r.service") {
		const char *service = rows_text(&row, 0), *name = rows_text(&row, 1);

		put(ch, facts,
		    (struct fact){ FACT_RELEASE,
				   service,
				   name,
				   ch_seniority(stamp),
				   { rows_int(&row, 2) } });
		put(ch, facts, (struct fact){ FACT_CANARIES, service, name, rows_int(&row, 8) });
		if (rows_int(&row, 3)) {
			put(ch, facts,
			    (struct fact){ FACT_FIRST_SEEN, service, name,
					   fact_first_seen(rows_int(&row, 3)) });
			put(ch, facts,
			    (struct fact){ FACT_LAST_SEEN, service, name, rows_int(&row, 4),
					   .text = rows_text(&row, 5) });
		}
		if (rows_text(&row, 6))
			put(ch, facts,
			    (struct fact){ FACT_REPO, service, name, stamp,
					   .text = rows_text(&row, 6) });
		if (rows_text(&row, 7))
			put(ch, facts,
			    (struct fact){ FACT_COMMIT, service, name, stamp,
					   .text = rows_text(&row, 7) });
	}
	DB_EACH(row, copier->db,
		"SELECT build_id, s.name || char(9) || r.name, b.revision FROM builds b"
		" JOIN releases r ON r.id = b.release JOIN services s ON s.id = r.service")
		put(ch, facts,
		    (struct fact){ FACT_BUILD, rows_text(&row, 0), rows_text(&row, 1),
				   rows_int(&row, 2) });
}

static void put_hosts(struct copier *copier, struct facts *facts)
{
	AUTO_CLEAR(host_list) struct host_list hosts = {};
	AUTO_CLEAR(facts) struct facts seats = {};

	store_list_hosts(copier->source, 0, &hosts, NULL);
	LIST_EACH(host, &hosts)
		put(copier->ch, facts, ch_host_fact(host, 0));
	facts_read(copier->ch, &seats, "kind = %d", FACT_SEAT);
	DB_EACH(row, copier->db, "SELECT name, seats FROM panels JOIN services ON id = service") {
		struct buf bytes = rows_bytes(&row, 1);
		struct panel panel;

		panel_decode(&panel, bytes.data, bytes.size);
		ch_put_panel(copier->ch, &seats, rows_text(&row, 0), &panel, facts);
	}
}

void copy_catalog(struct copier *copier)
{
	AUTO_CLEAR(facts) struct facts facts = {};
	AUTO_CLEAR(strtab) struct strtab services = {};
	char id[HASH64_TEXT_SIZE];

	put_releases(copier, &facts);
	put_hosts(copier, &facts);
	DB_EACH(row, copier->db, "SELECT build_id, last_day FROM symbol_uses")
		put(copier->ch, &facts,
		    (struct fact){ FACT_BUILD_USE, rows_text(&row, 0), "", rows_int(&row, 1) });
	DB_EACH(row, copier->db,
		"SELECT function, s.name, last_day FROM service_functions"
		" JOIN services s ON s.id = service JOIN functions f ON f.id = function")
		put(copier->ch, &facts,
		    (struct fact){ FACT_SAMPLED, fact_id((uint64_t)rows_int(&row, 0), id),
				   rows_text(&row, 1), rows_int(&row, 2) });
	DB_EACH(row, copier->db, "SELECT name FROM services")
		strtab_add(&services, rows_text(&row, 0));
	ch_touch_services(copier->ch, &services, &facts);
	facts_write(copier->ch, &facts);
}

void copy_functions(struct copier *copier)
{
	AUTO_CLEAR(buf) struct buf rows = {};
	LIST(struct rename_pair) pairs = {};
	uint64_t stamp = ch_stamp(copier->ch, 0);

	DB_EACH(row, copier->db,
		"SELECT " SQL_FUNCTION_COLUMNS
		", last_day, id IN (SELECT new FROM renames) FROM functions") {
		struct function function = db_function(&row);

		ch_add_function(&rows, &function, rows_int(&row, FUNCTION_COLUMNS), stamp,
				rows_int(&row, FUNCTION_COLUMNS + 1));
		if (rows.size < COPY_BYTES)
			continue;
		ch_insert_functions(copier->ch, &rows);
		rows.size = 0;
	}
	ch_insert_functions(copier->ch, &rows);
	DB_EACH(row, copier->db, "SELECT old, new FROM renames")
		*LIST_ADD(&pairs) = (struct rename_pair){ (uint64_t)rows_int(&row, 0),
							  (uint64_t)rows_int(&row, 1) };
	ch_write_renames(copier->ch, pairs.items, pairs.count);
	free(pairs.items);
}

void copy_symbols(struct copier *copier)
{
	DB_EACH(row, copier->db, "SELECT build_id, quality FROM symbols") {
		const char *build_id = rows_text(&row, 0);
		AUTO_CLEAR(buf) struct buf table = {};
		uint32_t quality;

		if (store_get_symbols(copier->target, build_id, &quality, NULL, NULL) ||
		    quality >= rows_int(&row, 1) ||
		    store_get_symbols(copier->source, build_id, &quality, &table, NULL))
			continue;
		store_put_symbols(copier->target, build_id, quality, table.data, table.size, NULL,
				  NULL);
	}
}
