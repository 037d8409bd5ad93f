/* Functions and their late names. */
#include "store/clickhouse/functions.h"

#include "profile/profile.h"
#include "schema/wire.h"
#include "store/clickhouse/view.h"

#define IDS_AT_ONCE 32768

/* The latest sighting that knows a file says where the function is. */
#define SELECT_FUNCTIONS                                                                           \
	"SELECT id, any(name) AS its_name, any(variant) AS its_variant,"                           \
	" argMax(file, (file != '', day_s, stamp)), argMax(module, (module != '', day_s, stamp))," \
	" argMax(line, (file != '', day_s, stamp)), argMin(flags, stamp) FROM functions WHERE "

void ch_add_function(struct buf *rows, const struct function *function, int64_t day, uint64_t stamp,
		     bool is_late_name)
{
	buf_add_u64(rows, function->id);
	buf_add_u8(rows, (*function->file ? KNOWS_FILE : 0) |
				 (*function->module ? KNOWS_MODULE : 0) |
				 (is_late_name ? KNOWS_IS_LATE_NAME : 0));
	ch_add_numbers(rows, day, stamp);
	ch_add_text(rows, function->name);
	ch_add_text(rows, function->variant);
	ch_add_text(rows, function->file);
	ch_add_text(rows, function->module);
	buf_add_u32(rows, function->line);
	buf_add_u32(rows, function->flags);
}

void ch_insert_functions(struct ch *ch, const struct buf *rows)
{
	ch_insert(ch, 0,
		  "functions (id, knows, day_s, stamp, name, variant, file, module, line, flags)",
		  rows);
}

static struct function read_function(struct ch_rows *row)
{
	struct function function = { ch_u64(row) };

	function.name = ch_text(row);
	function.variant = ch_text(row);
	function.file = ch_text(row);
	function.module = ch_text(row);
	function.line = ch_u32(row);
	function.flags = ch_u32(row);
	return function;
}

static void get_some(struct ch *ch, const uint64_t *ids, size_t count, struct function_list *out)
{
	AUTO_CLEAR(function_list) struct function_list found = {};
	AUTO_CLEAR(idmap) struct idmap positions = {};

	CH_EACH(row, ch, 0, SELECT_FUNCTIONS "%s GROUP BY id", ch_in_ids(ch, "id", ids, count)) {
		struct function function = read_function(&row);

		idmap_add(&positions, function.id, (uint32_t)found.count);
		function_list_add(&found, &function);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t at = idmap_get(&positions, ids[i]);

		function_list_add(out, at == IDMAP_NONE ? &(struct function){ ids[i], FRAME_UNKNOWN,
									      "", "", "" } :
							  &found.items[at]);
	}
}

int ch_get_functions(struct ch *ch, const uint64_t *ids, size_t count, struct function_list *out,
		     struct error *error)
{
	ch_begin(ch, CH_SLOW);
	for (size_t first = 0; first < count; first += IDS_AT_ONCE)
		get_some(ch, ids + first, MIN(count - first, IDS_AT_ONCE), out);
	return ch_end(ch, error);
}

int ch_find_functions(struct ch *ch, const char *name, enum name_match match, size_t limit,
		      struct function_list *out, struct error *error)
{
	size_t found = 0;

	ch_begin(ch, CH_SLOW);
	ch_view_take(ch);

	const char *quoted = ch_quote(ch, name);
	CH_EACH(row, ch, 0,
		SELECT_FUNCTIONS
		"%s GROUP BY id ORDER BY lengthUTF8(its_name), its_name, its_variant"
		" LIMIT %zu",
		match == NAME_EQUALS ?
			ch_format(ch, "name = %s", quoted) :
			ch_format(ch, "position(lower(name), lower(%s)) > 0", quoted),
		MIN(limit, UINT32_MAX) + ch->renames.pairs.count) {
		struct function function = read_function(&row);

		if (renames_apply(&ch->renames, function.id) == function.id && found++ < limit)
			function_list_add(out, &function);
	}
	return ch_end(ch, error);
}

int ch_list_unnamed(struct ch *ch, const char *build_id, struct function_list *out,
		    struct error *error)
{
	ch_begin(ch, CH_SLOW);
	CH_EACH(row, ch, 0, SELECT_FUNCTIONS "bitAnd(flags, %d) != 0 AND variant = %s GROUP BY id",
		FRAME_FLAG_UNNAMED, ch_quote(ch, build_id)) {
		struct function function = read_function(&row);

		function_list_add(out, &function);
	}
	return ch_end(ch, error);
}

/* The mark follows the pairs, and is read again between: whoever has the new mark has them all. */
void ch_write_renames(struct ch *ch, const struct rename_pair *pairs, size_t count)
{
	AUTO_CLEAR(facts) struct facts changes = {};
	char id[HASH64_TEXT_SIZE];

	ch_view_take(ch);

	uint64_t stamp = ch_stamp(ch, ch->renames_revision);
	for (const struct rename_pair *pair = pairs; pair < pairs + count; pair++)
		if (renames_apply(&ch->renames, pair->from) != pair->to)
			facts_put(&changes, (struct fact){ FACT_RENAME,
							   fact_id(pair->from, id),
							   "",
							   stamp,
							   { (int64_t)pair->to } });
	if (!changes.count)
		return;
	facts_write(ch, &changes);
	facts_move_mark(ch, MARK_RENAMES,
			ch_get(ch, "SELECT max(version) FROM facts WHERE kind = %d AND name = '%s'",
			       FACT_MARK, MARK_RENAMES),
			0);
}

int ch_rename_functions(struct ch *ch, const struct rename *renames, size_t count,
			struct error *error)
{
	AUTO_FREE struct rename_pair *pairs = xcalloc(count, sizeof(*pairs));
	AUTO_CLEAR(buf) struct buf rows = {};

	ch_begin(ch, CH_SLOW);

	uint64_t stamp = ch_stamp(ch, 0);
	for (size_t i = 0; i < count; i++) {
		ch_add_function(&rows, &renames[i].to, 0, stamp, true);
		pairs[i] = (struct rename_pair){ renames[i].from, renames[i].to.id };
	}
	ch_insert_functions(ch, &rows);
	ch_write_renames(ch, pairs, count);
	return ch_end(ch, error);
}

int ch_find_services(struct ch *ch, const uint64_t *functions, size_t count,
		     struct service_list *out, struct error *error)
{
	AUTO_CLEAR(id_list) struct id_list stored = {};
	AUTO_CLEAR(strtab) struct strtab ids = {};
	char id[HASH64_TEXT_SIZE];

	ch_begin(ch, CH_QUICK);
	ch_view_take(ch);
	for (size_t i = 0; i < count; i++)
		renames_find_stored(&ch->renames, functions[i], &stored);
	LIST_EACH(function, &stored)
		strtab_add(&ids, fact_id(*function, id));
	CH_EACH(row, ch, 0, "SELECT DISTINCT name FROM facts WHERE kind = %d AND %s ORDER BY name",
		FACT_SAMPLED, ch_in_texts(ch, "scope", &ids))
		LIST_ADD(out)->name = strtab_keep(&out->texts, ch_text(&row));
	return ch_end(ch, error);
}
