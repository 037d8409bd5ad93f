#include "store/clickhouse/facts.h"

void facts_clear(struct facts *facts)
{
	free(facts->items);
	idmap_clear(&facts->positions);
	strtab_clear(&facts->texts);
	*facts = (struct facts){};
}

static uint64_t key_of(enum fact_kind kind, const char *scope, const char *name)
{
	return hash_text(name ?: "", hash_text(scope ?: "", kind));
}

void facts_put(struct facts *facts, struct fact fact)
{
	uint32_t at = idmap_add(&facts->positions, key_of(fact.kind, fact.scope, fact.name),
				(uint32_t)facts->count);
	struct fact *kept = at == facts->count ? LIST_ADD(facts) : &facts->items[at];

	if (fact.version < kept->version)
		return;
	fact.scope = strtab_keep(&facts->texts, fact.scope);
	fact.name = strtab_keep(&facts->texts, fact.name);
	fact.text = strtab_keep(&facts->texts, fact.text);
	*kept = fact;
}

struct fact facts_get(const struct facts *facts, enum fact_kind kind, const char *scope,
		      const char *name)
{
	uint32_t at = idmap_get(&facts->positions, key_of(kind, scope, name));

	return at == IDMAP_NONE ? (struct fact){ kind, scope, name, .text = "" } : facts->items[at];
}

void facts_read(struct ch *ch, struct facts *out, const char *condition, ...)
{
	va_list args;

	va_start(args, condition);
	AUTO_FREE char *where = xvasprintf(condition, args);
	va_end(args);

	CH_EACH(row, ch, 0,
		"SELECT kind, scope, name, version, numbers, text FROM facts FINAL WHERE %s",
		where) {
		struct fact fact = { ch_u8(&row) };

		fact.scope = ch_text(&row);
		fact.name = ch_text(&row);
		fact.version = ch_u64(&row);

		struct cursor numbers = ch_array(&row);
		for (size_t i = 0; i < FACT_NUMBERS && cursor_left(&numbers); i++)
			fact.numbers[i] = (int64_t)cursor_u64(&numbers);
		fact.text = ch_text(&row);
		facts_put(out, fact);
	}
}

void facts_write(struct ch *ch, const struct facts *facts)
{
	AUTO_CLEAR(buf) struct buf rows = {};

	LIST_EACH(fact, facts) {
		size_t count = FACT_NUMBERS;

		while (count && !fact->numbers[count - 1])
			count--;
		buf_add_u8(&rows, fact->kind);
		ch_add_text(&rows, fact->scope);
		ch_add_text(&rows, fact->name);
		buf_add_u64(&rows, fact->version);
		ch_add_array(&rows, (const uint64_t *)fact->numbers, count);
		ch_add_text(&rows, fact->text);
	}
	ch_insert(ch, 0, "facts (kind, scope, name, version, numbers, text)", &rows);
}

void facts_write_one(struct ch *ch, struct fact fact)
{
	facts_write(ch, &(struct facts){ &fact, 1 });
}

void facts_move_mark(struct ch *ch, const char *name, uint64_t read_version, int64_t time)
{
	facts_write_one(ch,
			(struct fact){ FACT_MARK, "", name, ch_stamp(ch, read_version), { time } });
}

char *fact_id(uint64_t id, char out[HASH64_TEXT_SIZE])
{
	snprintf(out, HASH64_TEXT_SIZE, "%016lx", id);
	return out;
}
