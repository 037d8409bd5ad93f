/*
 * The layout is that of pcHeader, _func and inlinedCall in Go's runtime package.
 *
 *   header      magic, 0, 0, instruction size, pointer size; then pointer-sized: the numbers of
 *               functions and files, the start of the text, and the offsets of the next five
 *   names       strings
 *   units       for each unit, its files as offsets in `files`
 *   files       strings
 *   programs    runs of (change of value, bytes of code), giving a value for each instruction
 *   functions   (entry, offset of the record) for each, the last one's end, and the records
 *
 * A record names programs for the file, the line and the innermost inlined call. An inlined call
 * gives the name of the function called, and an instruction that lies in its caller.
 */
#include "profile/symbols/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define PROGRAM_INLINED_CALL 2
#define DATA_INLINED_CALLS 3
#define ABSENT UINT32_MAX
/* How many functions with inlined calls have to make sense for go_table_fits_data. */
#define PROBED_FUNCTIONS 32

struct record {
	uint32_t entry, size, name, unit, start_line;
	uint32_t file_program, line_program, call_program, calls;
};

struct call {
	uint32_t name, place, start_line; /* place is an offset in the function */
};

struct run {
	uint32_t end;
	int32_t value;
};

struct runs {
	struct run *items;
	size_t count, capacity;
};

struct reader {
	struct cursor names, units, files, programs, functions, data;
	uint64_t count, text_start;
	uint8_t instruction_size;
	bool has_start_lines; /* from Go 1.20 */

	struct table_builder *builder;
	struct record record;
	struct runs file_runs, line_runs, call_runs;
	struct idmap functions_by_name, scopes_by_call;
	struct name name;
};

static void reader_clear(struct reader *reader)
{
	free(reader->file_runs.items);
	free(reader->line_runs.items);
	free(reader->call_runs.items);
	idmap_clear(&reader->functions_by_name);
	idmap_clear(&reader->scopes_by_call);
	name_clear(&reader->name);
}

static struct cursor from(struct cursor in, uint64_t offset)
{
	cursor_bytes(&in, offset);
	return cursor_part(&in, cursor_left(&in));
}

static uint32_t word_at(struct cursor in, uint64_t index)
{
	in = from(in, 4 * index);
	return cursor_u32(&in);
}

static const char *string_at(struct cursor in, uint32_t offset)
{
	in = from(in, offset);
	return cursor_string(&in);
}

static bool read_header(const struct go_table *table, struct reader *reader)
{
	struct cursor in = table->bytes;
	struct cursor *parts[] = { &reader->names, &reader->units, &reader->files,
				   &reader->programs, &reader->functions };
	uint32_t magic = cursor_u32(&in), padding = cursor_u16(&in);

	reader->instruction_size = cursor_u8(&in);
	uint8_t pointer_size = cursor_u8(&in);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || !reader->instruction_size ||
	    (pointer_size != 4 && pointer_size != 8))
		return false;
	reader->has_start_lines = magic == MAGIC_1_20;
	reader->count = cursor_uint(&in, pointer_size);
	cursor_uint(&in, pointer_size);
	uint64_t stated_start = cursor_uint(&in, pointer_size);
	reader->text_start = table->text_start ?: stated_start;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = from(table->bytes, cursor_uint(&in, pointer_size));
	reader->data = table->function_data;
	return !in.failed && reader->count < cursor_left(&reader->functions) / 8;
}

bool go_table_recognise(struct cursor bytes)
{
	return read_header(&(struct go_table){ bytes }, &(struct reader){});
}

static bool read_record(struct reader *reader, uint64_t number)
{
	struct cursor in = from(reader->functions, word_at(reader->functions, 2 * number + 1));
	struct record *record = &reader->record;
	uint32_t end = word_at(reader->functions, 2 * number + 2);

	record->entry = cursor_u32(&in);
	record->size = end - record->entry;
	record->name = cursor_u32(&in);
	cursor_bytes(&in, 12);
	record->file_program = cursor_u32(&in);
	record->line_program = cursor_u32(&in);
	uint32_t program_count = cursor_u32(&in);
	record->unit = cursor_u32(&in);
	record->start_line = reader->has_start_lines ? cursor_u32(&in) : 0;
	cursor_bytes(&in, 3);
	uint8_t data_count = cursor_u8(&in);

	record->call_program = 0;
	record->calls = ABSENT;
	if (program_count > PROGRAM_INLINED_CALL && data_count > DATA_INLINED_CALLS) {
		record->call_program = word_at(in, PROGRAM_INLINED_CALL);
		record->calls = word_at(in, (uint64_t)program_count + DATA_INLINED_CALLS);
	}
	return !in.failed && record->entry < end;
}

static void run_program(const struct reader *reader, uint32_t program, struct runs *runs)
{
	struct cursor in = from(reader->programs, program);
	uint32_t value = -1;

	runs->count = 0;
	for (uint64_t end = 0; program && end < reader->record.size;) {
		uint32_t change = cursor_uleb(&in), length = cursor_uleb(&in);

		if (in.failed || (!change && runs->count))
			return;
		value += change >> 1 ^ -(change & 1);
		end = MIN(end + (uint64_t)length * reader->instruction_size, reader->record.size);
		*LIST_ADD(runs) = (struct run){ end, (int32_t)value };
	}
}

/* -1 where the program says nothing. */
static int32_t value_at(const struct runs *runs, uint32_t place)
{
	size_t low = 0, high = runs->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (runs->items[middle].end <= place)
			low = middle + 1;
		else
			high = middle;
	}
	return low < runs->count ? runs->items[low].value : -1;
}

/* A call comes after its caller in the list, so following callers always ends. */
static bool read_call(const struct reader *reader, int32_t number, struct call *call)
{
	size_t size = reader->has_start_lines ? 16 : 20;
	struct cursor in = from(reader->data, reader->record.calls + (uint64_t)number * size);

	cursor_bytes(&in, reader->has_start_lines ? 4 : 12);
	call->name = cursor_u32(&in);
	call->place = cursor_u32(&in);
	call->start_line = reader->has_start_lines ? cursor_u32(&in) : 0;
	return !in.failed && call->place < reader->record.size &&
	       value_at(&reader->call_runs, call->place) < number &&
	       *string_at(reader->names, call->name) &&
	       (!call->name || !*string_at(reader->names, call->name - 1));
}

bool go_table_fits_data(const struct go_table *table)
{
	AUTO_CLEAR(reader) struct reader reader = {};
	unsigned probed = 0;
	struct call call;

	if (!read_header(table, &reader))
		return false;
	for (uint64_t i = 0; i < reader.count && probed < PROBED_FUNCTIONS; i++) {
		if (!read_record(&reader, i) || reader.record.calls == ABSENT)
			continue;
		probed++;
		run_program(&reader, reader.record.call_program, &reader.call_runs);
		LIST_EACH(run, &reader.call_runs)
			if (run->value >= 0 && !read_call(&reader, run->value, &call))
				return false;
	}
	return probed;
}

/* `place` is an instruction of that function itself, not of one inlined into it. */
static uint32_t add_scope(struct reader *reader, const struct call *call, uint32_t place,
			  uint32_t parent)
{
	uint64_t key = 2 * (uint64_t)call->name + !parent;
	uint32_t function = idmap_get(&reader->functions_by_name, key);

	if (function == IDMAP_NONE) {
		int32_t file = value_at(&reader->file_runs, place);
		int32_t line = value_at(&reader->line_runs, place);
		uint32_t path = file < 0 ? ABSENT :
					   word_at(reader->units,
						   (uint64_t)reader->record.unit + file);

		name_parse(&reader->name, string_at(reader->names, call->name), true);
		function = table_builder_function(reader->builder, &reader->name,
						  string_at(reader->files, path),
						  call->start_line ?: (uint32_t)MAX(line, 0),
						  FILE_DESCRIBES);
		function = idmap_add(&reader->functions_by_name, key,
				     2 * function + reader->name.is_closure);
	}
	return table_builder_scope(reader->builder, function / 2, parent, function & 1);
}

static uint32_t scope_at(struct reader *reader, uint32_t place, uint32_t outermost, unsigned depth)
{
	int32_t number = value_at(&reader->call_runs, place);
	struct call call;

	if (number < 0 || depth == TABLE_MAX_DEPTH)
		return outermost;

	uint32_t scope = idmap_get(&reader->scopes_by_call, number);
	if (scope != IDMAP_NONE)
		return scope;
	if (!read_call(reader, number, &call))
		return outermost;
	scope = add_scope(reader, &call, place, scope_at(reader, call.place, outermost, depth + 1));
	return idmap_add(&reader->scopes_by_call, number, scope);
}

static uint32_t first_own_place(const struct reader *reader)
{
	uint32_t place = 0;

	LIST_EACH(run, &reader->call_runs) {
		if (run->value < 0)
			return place;
		place = run->end;
	}
	return 0;
}

static void cover_function(struct reader *reader)
{
	const struct record *record = &reader->record;
	const struct runs *lines = &reader->line_runs;
	struct call own = { .name = record->name, .start_line = record->start_line };
	uint64_t start = reader->text_start + record->entry;
	uint32_t place = 0;

	run_program(reader, record->file_program, &reader->file_runs);
	run_program(reader, record->line_program, &reader->line_runs);
	run_program(reader, record->call_program, &reader->call_runs);
	idmap_clear(&reader->scopes_by_call);

	uint32_t outermost = add_scope(reader, &own, first_own_place(reader), 0);
	/* The next entry may lie beyond C code; the programs end with the function itself. */
	uint32_t size = lines->count ? lines->items[lines->count - 1].end : 0;

	table_builder_cover(reader->builder, LAYER_GO, outermost, start, start + size);
	LIST_EACH(run, &reader->call_runs) {
		if (run->value >= 0 && record->calls != ABSENT)
			table_builder_cover(reader->builder, LAYER_GO,
					    scope_at(reader, place, outermost, 0), start + place,
					    start + run->end);
		place = run->end;
	}
}

bool go_table_cover(const struct go_table *table, struct table_builder *builder)
{
	AUTO_CLEAR(reader) struct reader reader = { .builder = builder };
	bool found_any = false;

	if (!read_header(table, &reader))
		return false;
	for (uint64_t i = 0; i < reader.count; i++) {
		if (read_record(&reader, i) && *string_at(reader.names, reader.record.name)) {
			cover_function(&reader);
			found_any = true;
		}
	}
	return found_any;
}
