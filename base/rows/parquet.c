/*
 * Apache Parquet:  "PAR1", row groups, FileMetaData, its length, "PAR1".
 *
 * A row group is one chunk for each column, so it is held, compressed, until it is full. The
 * numbers passed to thrift_*() are the field ids of parquet.thrift; comments name the fields.
 */
#include <endian.h>

#include "base/rows/encoder.h"
#include "base/rows/parquet_chunk.h"
#include "base/rows/thrift.h"

/* Bounds the writer's memory, and lets readers work in parallel and skip by time. */
#define DEFAULT_GROUP_BYTES (32u << 20)

#define TYPE_DEFINED_ORDER 1

static const enum physical_type physical_types[] = {
	[COLUMN_TEXT] = BYTE_ARRAY, [COLUMN_TEXTS] = BYTE_ARRAY, [COLUMN_INTEGER] = INT64,
	[COLUMN_NUMBER] = DOUBLE,   [COLUMN_BOOLEAN] = BOOLEAN,	 [COLUMN_TIME] = INT64,
};

struct parquet {
	const struct row_layout *layout;
	struct page_compressor compressor;
	uint64_t offset; /* of the next byte in the file */
	uint64_t rows, group_rows;
	size_t group_bytes;
	struct buf groups; /* a RowGroup for each that was written */
	size_t group_count;
	struct chunk chunks[];
};

static void *parquet_begin(const struct row_layout *layout, struct buf *out)
{
	struct parquet *parquet =
		xcalloc(1, sizeof(*parquet) + layout->column_count * sizeof(struct chunk));

	parquet->layout = layout;
	parquet->compressor.context = ZSTD_createCCtx();
	if (!parquet->compressor.context)
		abort();
	for (size_t i = 0; i < layout->column_count; i++)
		parquet->chunks[i] = (struct chunk){ &layout->columns[i], &parquet->compressor };
	buf_add_text(out, PARQUET_MAGIC);
	parquet->offset = strlen(PARQUET_MAGIC);
	return parquet;
}

static void add_statistics(struct thrift *statistics, const struct chunk_summary *summary)
{
	thrift_i64(statistics, 3, (int64_t)summary->nulls); /* null_count */
	if (summary->min.is_set) {
		uint64_t max = htole64(summary->max.integer), min = htole64(summary->min.integer);

		thrift_binary(statistics, 5, &max, sizeof(max)); /* max_value */
		thrift_binary(statistics, 6, &min, sizeof(min)); /* min_value */
	}
	thrift_end(statistics);
}

static void add_column_chunk(struct buf *out, const struct chunk *chunk, uint64_t offset)
{
	const char *const path[] = { chunk->column->name, "list", "element" };
	size_t depth = chunk->column->type == COLUMN_TEXTS ? ARRAY_SIZE(path) : 1;
	struct thrift column = { out };

	thrift_i64(&column, 2, 0); /* file_offset, which is required but no longer used */

	struct thrift meta = thrift_struct(&column, 3);		   /* meta_data */
	thrift_i32(&meta, 1, physical_types[chunk->column->type]); /* type */
	thrift_list(&meta, 2, THRIFT_I32, 2);			   /* encodings */
	thrift_add_integer(out, PARQUET_PLAIN);
	thrift_add_integer(out, PARQUET_RLE);
	thrift_list(&meta, 3, THRIFT_BINARY, depth); /* path_in_schema */
	for (size_t i = 0; i < depth; i++)
		thrift_add_binary(out, path[i], strlen(path[i]));
	thrift_i32(&meta, 4, PARQUET_ZSTD);			   /* codec */
	thrift_i64(&meta, 5, (int64_t)chunk->summary.values);	   /* num_values */
	thrift_i64(&meta, 6, (int64_t)chunk->summary.plain_bytes); /* total_uncompressed_size */
	thrift_i64(&meta, 7, (int64_t)chunk->pages.size);	   /* total_compressed_size */
	thrift_i64(&meta, 9, (int64_t)offset);			   /* data_page_offset */

	struct thrift statistics = thrift_struct(&meta, 12);
	add_statistics(&statistics, &chunk->summary);
	thrift_end(&meta);
	thrift_end(&column);
}

static void write_group(struct parquet *parquet, struct buf *out)
{
	struct thrift group = { &parquet->groups };
	uint64_t start = parquet->offset, plain_bytes = 0;

	thrift_list(&group, 1, THRIFT_STRUCT, parquet->layout->column_count); /* columns */
	for (size_t i = 0; i < parquet->layout->column_count; i++) {
		struct chunk *chunk = &parquet->chunks[i];

		chunk_close_page(chunk);
		add_column_chunk(group.out, chunk, parquet->offset);
		buf_add(out, chunk->pages.data, chunk->pages.size);
		parquet->offset += chunk->pages.size;
		plain_bytes += chunk->summary.plain_bytes;
		chunk_clear(chunk);
	}
	thrift_i64(&group, 2, (int64_t)plain_bytes);		   /* total_byte_size */
	thrift_i64(&group, 3, (int64_t)parquet->group_rows);	   /* num_rows */
	thrift_i64(&group, 5, (int64_t)start);			   /* file_offset */
	thrift_i64(&group, 6, (int64_t)(parquet->offset - start)); /* total_compressed_size */
	thrift_end(&group);
	parquet->group_count++;
	parquet->group_rows = parquet->group_bytes = 0;
}

static void parquet_add(void *state, const struct value *values, struct buf *out)
{
	struct parquet *parquet = state;

	for (size_t i = 0; i < parquet->layout->column_count; i++)
		parquet->group_bytes += chunk_add(&parquet->chunks[i], &values[i]);
	parquet->rows++;
	parquet->group_rows++;
	if (parquet->group_bytes >= (parquet->layout->group_bytes ?: DEFAULT_GROUP_BYTES))
		write_group(parquet, out);
}

/* Each annotation is written both ways: older readers know only converted types. */
static void annotate_time(struct thrift *element)
{
	thrift_i32(element, 6, CONVERTED_TIMESTAMP_MICROS);

	struct thrift logical = thrift_struct(element, 10);
	struct thrift timestamp = thrift_struct(&logical, LOGICAL_TIMESTAMP);
	thrift_field(&timestamp, 1, THRIFT_TRUE);  /* isAdjustedToUTC */
	thrift_choice(&timestamp, 2, UNIT_MICROS); /* unit */
	thrift_end(&timestamp);
	thrift_end(&logical);
}

static void add_leaf(struct buf *out, const char *name, enum column_type type,
		     enum repetition repetition)
{
	struct thrift element = { out };

	thrift_i32(&element, 1, physical_types[type]);
	thrift_i32(&element, 3, repetition);
	thrift_text(&element, 4, name);
	if (type == COLUMN_TEXT) {
		thrift_i32(&element, 6, CONVERTED_UTF8);
		thrift_choice(&element, 10, LOGICAL_STRING);
	} else if (type == COLUMN_TIME) {
		annotate_time(&element);
	}
	thrift_end(&element);
}

/* The caller ends it. */
static struct thrift begin_group(struct buf *out, const char *name, enum repetition repetition,
				 size_t children)
{
	struct thrift element = { out };

	thrift_i32(&element, 3, repetition);
	thrift_text(&element, 4, name);
	thrift_i32(&element, 5, (int32_t)children);
	return element;
}

/* The standard three levels: NAME (LIST) { repeated list { element } }. */
static void add_list(struct buf *out, const char *name, enum repetition repetition)
{
	struct thrift element = begin_group(out, name, repetition, 1);

	thrift_i32(&element, 6, CONVERTED_LIST);
	thrift_choice(&element, 10, LOGICAL_LIST);
	thrift_end(&element);
	element = begin_group(out, "list", REPEATED, 1);
	thrift_end(&element);
	add_leaf(out, "element", COLUMN_TEXT, REQUIRED);
}

/* The tree of SchemaElements, depth first. */
static void add_schema(struct thrift *file, const struct row_layout *layout)
{
	const struct column *end = layout->columns + layout->column_count;
	size_t elements = 1;

	for (const struct column *column = layout->columns; column < end; column++)
		elements += column->type == COLUMN_TEXTS ? 3 : 1;
	thrift_list(file, 2, THRIFT_STRUCT, elements);

	struct thrift root = begin_group(file->out, "schema", REQUIRED, layout->column_count);
	thrift_end(&root);
	for (const struct column *column = layout->columns; column < end; column++) {
		enum repetition repetition = column->is_required ? REQUIRED : OPTIONAL;

		if (column->type == COLUMN_TEXTS)
			add_list(file->out, column->name, repetition);
		else
			add_leaf(file->out, column->name, column->type, repetition);
	}
}

/* Readers ignore a column's minimum and maximum unless it states their order. */
static void add_column_orders(struct thrift *file, size_t count)
{
	thrift_list(file, 7, THRIFT_STRUCT, count);
	for (size_t i = 0; i < count; i++) {
		struct thrift order = { file->out };
		struct thrift empty = thrift_struct(&order, TYPE_DEFINED_ORDER);

		thrift_end(&empty);
		thrift_end(&order);
	}
}

static void parquet_end(void *state, struct buf *out)
{
	struct parquet *parquet = state;
	struct thrift file = { out };

	if (parquet->group_rows)
		write_group(parquet, out);

	size_t start = out->size;
	thrift_i32(&file, 1, 1); /* version */
	add_schema(&file, parquet->layout);
	thrift_i64(&file, 3, (int64_t)parquet->rows);		    /* num_rows */
	thrift_list(&file, 4, THRIFT_STRUCT, parquet->group_count); /* row_groups */
	buf_add(out, parquet->groups.data, parquet->groups.size);
	thrift_text(&file, 6, parquet->layout->program); /* created_by */
	add_column_orders(&file, parquet->layout->column_count);
	thrift_end(&file);
	buf_add_u32(out, (uint32_t)(out->size - start));
	buf_add_text(out, PARQUET_MAGIC);
}

static void parquet_free(void *state)
{
	struct parquet *parquet = state;

	for (size_t i = 0; i < parquet->layout->column_count; i++)
		chunk_clear(&parquet->chunks[i]);
	ZSTD_freeCCtx(parquet->compressor.context);
	buf_clear(&parquet->compressor.plain);
	buf_clear(&parquet->compressor.compressed);
	buf_clear(&parquet->groups);
	free(parquet);
}

const struct row_encoder parquet_encoder = { "application/vnd.apache.parquet", parquet_begin,
					     parquet_add, parquet_end, parquet_free };
