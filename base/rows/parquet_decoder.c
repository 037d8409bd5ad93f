/*
 * Parquet as DuckDB, pandas and pyarrow write it unasked: plain and dictionary pages of either
 * version. Numbers passed to thrift_get*() are the field ids of parquet.thrift.
 */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/rows/parquet_column.h"

/* The footer's length, and the magic. */
#define TAIL_BYTES 8
/* A list is three levels; a wanted column needs no more, and any other is only stepped over. */
#define MAX_SCHEMA_DEPTH 64

struct wanted_column {
	bool is_present;
	struct column_reader reader;
};

struct parquet_state {
	int fd;
	uint64_t file_size;
	struct buf footer;
	struct arena tree;
	const struct thrift_node *next_group;
	uint64_t rows_left; /* in this group */
	struct wanted_column *columns;
	size_t column_count;
};

static int read_footer(struct parquet_state *parquet, const struct thrift_node **out,
		       struct error *error)
{
	struct buf *footer = &parquet->footer;
	int err = parquet->file_size < TAIL_BYTES ?
			  PARQUET_DAMAGED(error) :
			  parquet_read_at(parquet->fd, parquet->file_size - TAIL_BYTES, TAIL_BYTES,
					  footer, error);
	if (err)
		return err;

	struct cursor in = cursor_new(footer->data, footer->size);
	uint64_t size = cursor_u32(&in);
	if (memcmp(in.at, PARQUET_MAGIC, strlen(PARQUET_MAGIC)) != 0)
		return error_set(error, -EBADMSG, "the Parquet file is cut short or encrypted");
	if (size > parquet->file_size - TAIL_BYTES)
		return PARQUET_DAMAGED(error);
	if (size > ROWS_MAX_FOOTER_BYTES)
		return error_set(error, -EFBIG, "its footer is over %u MiB; use larger row groups",
				 ROWS_MAX_FOOTER_BYTES >> 20);
	err = parquet_read_at(parquet->fd, parquet->file_size - TAIL_BYTES - size, size, footer,
			      error);
	if (err)
		return err;
	in = cursor_new(footer->data, footer->size);
	*out = thrift_read(&in, &parquet->tree);
	return *out ? 0 : PARQUET_DAMAGED(error);
}

static void read_meaning(const struct thrift_node *element, struct leaf *leaf)
{
	const struct thrift_node *time = thrift_get(thrift_get(element, 10), LOGICAL_TIMESTAMP);
	const struct thrift_node *unit = thrift_get(time, 2);
	int64_t converted = thrift_get_integer(element, 6, -1);

	leaf->type = thrift_get_integer(element, 1, -1);
	leaf->is_date = converted == CONVERTED_DATE;
	leaf->decimals = converted == CONVERTED_DECIMAL ? thrift_get_integer(element, 7, 0) : 0;
	if (converted == CONVERTED_TIMESTAMP_MILLIS || thrift_get(unit, UNIT_MILLIS))
		leaf->ticks_per_second = 1000;
	else if (converted == CONVERTED_TIMESTAMP_MICROS || thrift_get(unit, UNIT_MICROS))
		leaf->ticks_per_second = 1000000;
	else if (thrift_get(unit, UNIT_NANOS))
		leaf->ticks_per_second = 1000000000;
}

/* The schema is a tree, listed depth first. */
struct schema_walk {
	const struct thrift_node *element; /* the next one */
	size_t leaf_count;
	struct leaf last_leaf;
	bool is_damaged;
};

static void walk_element(struct schema_walk *walk, struct leaf leaf, int depth)
{
	const struct thrift_node *element = walk->element;

	walk->is_damaged |= !element || depth > MAX_SCHEMA_DEPTH;
	if (!element || walk->is_damaged)
		return;
	walk->element = element->next;

	int64_t repetition = thrift_get_integer(element, 3, REQUIRED);
	int64_t children = thrift_get_integer(element, 5, 0);
	leaf.max_definition += repetition != REQUIRED;
	leaf.max_repetition += repetition == REPEATED;
	if (children <= 0) {
		leaf.position = walk->leaf_count++;
		read_meaning(element, &leaf);
		walk->last_leaf = leaf;
	}
	for (; children > 0 && !walk->is_damaged; children--)
		walk_element(walk, leaf, depth + 1);
}

static bool is_named(const struct thrift_node *element, const char *wanted)
{
	const struct thrift_node *name = thrift_get(element, 4);

	return name && name->bytes && (size_t)name->integer == strlen(wanted) &&
	       !strncasecmp((const char *)name->bytes, wanted, strlen(wanted));
}

static bool is_readable(const struct leaf *leaf)
{
	return leaf->type >= BOOLEAN && leaf->type <= BYTE_ARRAY && leaf->max_repetition <= 1 &&
	       !(leaf->type == BYTE_ARRAY && leaf->decimals);
}

static int find_column(const struct thrift_node *root, const struct column *column,
		       struct wanted_column *out, struct error *error)
{
	for (struct schema_walk walk = { root->next }; walk.element;) {
		bool is_wanted = is_named(walk.element, column->name);
		size_t first_leaf = walk.leaf_count;

		walk_element(&walk, (struct leaf){}, 0);
		if (walk.is_damaged)
			return PARQUET_DAMAGED(error);
		if (!is_wanted)
			continue;
		if (walk.leaf_count != first_leaf + 1 || !is_readable(&walk.last_leaf))
			return error_set(error, -ENOTSUP,
					 "column %s is not text, a plain number, a time or a list "
					 "of text; cast it to one of those",
					 column->name);
		*out = (struct wanted_column){ true, { walk.last_leaf } };
		return 0;
	}
	if (column->is_required)
		return error_set(error, -EBADMSG, "no column is named '%s'", column->name);
	return 0;
}

static int parquet_open(void *state, struct row_source *source, struct error *error)
{
	struct parquet_state *parquet = state;
	const struct thrift_node *file = NULL;
	struct stat status;

	parquet->fd = fileno(source->stream);
	if (fstat(parquet->fd, &status) || !S_ISREG(status.st_mode))
		return error_set(error, -ESPIPE, "Parquet cannot come from a pipe; give the file");
	parquet->file_size = (uint64_t)status.st_size;
	parquet->columns = xcalloc(source->column_count, sizeof(*parquet->columns));
	parquet->column_count = source->column_count;

	int err = read_footer(parquet, &file, error);
	const struct thrift_node *root = thrift_first(thrift_get(file, 2));
	if (err || !root)
		return err ?: PARQUET_DAMAGED(error);
	for (size_t i = 0; !err && i < source->column_count; i++)
		err = find_column(root, &source->columns[i], &parquet->columns[i], error);
	parquet->next_group = thrift_first(thrift_get(file, 4));
	return err;
}

static int begin_group(struct parquet_state *parquet, struct error *error)
{
	const struct thrift_node *group = parquet->next_group;
	int err = 0;

	parquet->next_group = group->next;
	parquet->rows_left = (uint64_t)thrift_get_integer(group, 3, 0);
	for (size_t i = 0; !err && parquet->rows_left && i < parquet->column_count; i++) {
		struct column_reader *reader = &parquet->columns[i].reader;
		const struct thrift_node *chunk = thrift_first(thrift_get(group, 1));

		for (size_t skipped = 0; chunk && skipped < reader->leaf.position; skipped++)
			chunk = chunk->next;
		if (parquet->columns[i].is_present)
			err = column_reader_begin(reader, chunk, parquet->fd, parquet->file_size,
						  error);
	}
	return err;
}

static int parquet_next(void *state, struct row_source *source, struct cell *cells,
			struct error *error)
{
	struct parquet_state *parquet = state;

	while (!parquet->rows_left) {
		if (!parquet->next_group)
			return 0;

		int err = begin_group(parquet, error);
		if (err)
			return err;
	}
	parquet->rows_left--;
	source->place++;
	for (size_t i = 0; i < parquet->column_count; i++) {
		struct wanted_column *column = &parquet->columns[i];

		if (!column->is_present)
			continue;

		int err = column_reader_next(&column->reader, &source->arena, &cells[i], error);
		if (err)
			return error_wrap(error, err, "row %" PRIu64 ": column %s", source->place,
					  source->columns[i].name);
	}
	return 1;
}

static void parquet_clear(void *state)
{
	struct parquet_state *parquet = state;

	for (size_t i = 0; i < parquet->column_count; i++)
		column_reader_clear(&parquet->columns[i].reader);
	free(parquet->columns);
	buf_clear(&parquet->footer);
	arena_clear(&parquet->tree);
}

const struct row_decoder parquet_decoder = { "row", sizeof(struct parquet_state), parquet_open,
					     parquet_next, parquet_clear };
