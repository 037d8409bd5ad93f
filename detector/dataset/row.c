#include "detector/dataset/row.h"

#include <math.h>
#include <string.h>

#include "base/json_stored.h"
#include "detector/source/changes.h"
#include "schema/tuple.h"

/* These have the same name in the stored tuple, or in its measures. */
static const enum tuple_column described[] = {
	TUPLE_RELEASE,	   TUPLE_PREVIOUS_RELEASE, TUPLE_COMMIT,      TUPLE_PREVIOUS_COMMIT,
	TUPLE_COMMITS,	   TUPLE_LANGUAGE,	   TUPLE_LINES_ADDED, TUPLE_LINES_REMOVED,
	TUPLE_NEW_CALLEES, TUPLE_IS_ROLLBACK,	   TUPLE_AUTHORS,     TUPLE_FILES_CHANGED,
};
static const enum tuple_column measured[] = {
	TUPLE_NEW_CALLEES_GCPU,
	TUPLE_WAS_ROLLED_BACK,
	TUPLE_SHARE_BEFORE,
	TUPLE_SHARE_AFTER,
	TUPLE_GCPU_BEFORE,
	TUPLE_GCPU_AFTER,
	TUPLE_DELTA_GCPU,
	TUPLE_DELTA_CORES,
	TUPLE_DELTA_NORMALISED,
	TUPLE_DELTA_NORMALISED_LOW,
	TUPLE_DELTA_NORMALISED_HIGH,
	TUPLE_DOUBT,
	TUPLE_OBJECTION,
	TUPLE_CV_BEFORE,
	TUPLE_CV_AFTER,
	TUPLE_SAMPLES_BEFORE,
	TUPLE_SAMPLES_AFTER,
	TUPLE_STEPS_BEFORE,
	TUPLE_STEPS_AFTER,
	TUPLE_IS_CAUSE,
	TUPLE_FINAL,
};

static struct value read_texts(struct row *row, const json_t *array)
{
	const char **items = ARENA_NEW(row->arena, const char *, json_array_size(array));
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_is_string(json_array_get(array, i)))
			items[count++] = arena_copy_text(
				row->arena, json_string_value(json_array_get(array, i)));
	return value_texts(items, count);
}

/* Counts are estimated from sums of CPU time, and so need not be whole. */
static struct value read_integer(const json_t *object, const char *key)
{
	double number = json_get_measure(object, key);

	return fabs(number) < 0x1p62 ? value_integer(llround(number)) : (struct value){};
}

static struct value read_member(struct row *row, const json_t *object, const struct column *column)
{
	switch (column->type) {
	case COLUMN_TEXT:
		return value_text(json_get_text(object, column->name));
	case COLUMN_TEXTS:
		return read_texts(row, json_object_get(object, column->name));
	case COLUMN_NUMBER:
		return value_number(json_get_measure(object, column->name));
	case COLUMN_BOOLEAN:
		return value_boolean(json_is_true(json_object_get(object, column->name)));
	default:
		return read_integer(object, column->name);
	}
}

static struct function_version read_side(const json_t *tuple, const char *key)
{
	const json_t *side = json_object_get(tuple, key);

	return (struct function_version){
		.name = json_get_text(side, "name"),
		.path = json_get_text(side, "path"),
		.text = json_get_text(side, "source"),
		.first_line = (uint32_t)read_integer(side, "line").integer,
	};
}

static struct function_change read_change(const json_t *tuple)
{
	return (struct function_change){ read_side(tuple, "before"), read_side(tuple, "after") };
}

static bool is_whole(const struct function_version *side)
{
	return !side->name || (side->path && side->text);
}

static const char *kind_of(const json_t *tuple, const struct function_change *change)
{
	if (!change->before.name)
		return "added";
	if (!change->after.name)
		return "removed";
	return json_is_false(json_object_get(tuple, "is_edited")) ? "renamed" : "modified";
}

static void add_source(struct row *row, const struct function_change *change)
{
	const struct function_version *subject = function_change_subject(change);
	const char *before = change->before.name, *after = change->after.name;
	struct value *values = row->values;

	for (size_t i = 0; i < ARRAY_SIZE(described); i++)
		values[described[i]] = read_member(row, row->tuple, &tuple_columns[described[i]]);
	values[TUPLE_FUNCTION] = value_text(subject->name);
	values[TUPLE_PATH] = value_text(subject->path);
	values[TUPLE_LINE] = value_integer(subject->first_line);
	values[TUPLE_PREVIOUS_FUNCTION] = value_text(before);
	values[TUPLE_PREVIOUS_PATH] = value_text(change->before.path);
	values[TUPLE_KIND] = value_text(kind_of(row->tuple, change));
	values[TUPLE_SOURCE_BEFORE] = value_text(change->before.text);
	values[TUPLE_SOURCE_AFTER] = value_text(change->after.text);
	values[TUPLE_IS_RENAME] = value_boolean(before && after && strcmp(before, after) != 0);
	values[TUPLE_HAS_SEVERAL_COMMITS] = value_boolean(values[TUPLE_COMMITS].texts.count > 1);
}

static void add_measures(struct row *row, const struct label_options *options)
{
	const json_t *measures = json_object_get(row->tuple, "measures");
	struct value *values = row->values;

	for (size_t i = 0; i < ARRAY_SIZE(measured); i++)
		values[measured[i]] = read_member(row, measures, &tuple_columns[measured[i]]);
	values[TUPLE_MEASURED_UNTIL] = read_integer(measures, "time");
	row->verdict = label_tuple(measures, options);
	values[TUPLE_LABEL] = value_text(label_name(row->verdict.label));
	values[TUPLE_FILTERED] = value_text(filter_name(row->verdict.filter));
	if (row->verdict.label != LABEL_REGRESSION && row->verdict.label != LABEL_IMPROVEMENT)
		values[TUPLE_IS_CAUSE] = (struct value){};
}

int row_read(struct row *row, const struct record *record, const struct label_options *options,
	     struct error *error)
{
	row->tuple = json_load_stored(record->body);

	json_int_t version = json_integer_value(json_object_get(row->tuple, "version"));
	if (version > TUPLE_VERSION)
		return error_set(error, -EPROTONOSUPPORT,
				 "tuple %s has version %lld, but this stackshift reads up to %d; "
				 "export with the stackshift that wrote it, or a later one",
				 record->id, version, TUPLE_VERSION);

	struct function_change change = read_change(row->tuple);
	if (version < 1 || !json_get_text(row->tuple, "release") || !is_whole(&change.before) ||
	    !is_whole(&change.after) || !function_change_subject(&change)->name)
		return error_set(error, -EUCLEAN,
				 "tuple %s of %s is damaged; restore the data from a backup, or "
				 "leave it out with --service or --since",
				 record->id, record->service);

	row->values[TUPLE_ID] = value_text(record->id);
	row->values[TUPLE_TIMESTAMP] = value_integer(record->time);
	row->values[TUPLE_SERVICE] = value_text(record->service);
	add_source(row, &change);
	add_measures(row, options);
	return 0;
}

void row_add_diff(struct row *row, unsigned context_lines)
{
	struct function_change change = read_change(row->tuple);

	function_change_diff(&change, context_lines, &row->diff);
	row->values[TUPLE_DIFF] = value_text(buf_text(&row->diff));
}

void row_detach(struct row *row)
{
	for (size_t i = 0; i < TUPLE_COLUMN_COUNT; i++)
		if (row->values[i].is_set && tuple_columns[i].type == COLUMN_TEXT)
			row->values[i].text = arena_copy_text(row->arena, row->values[i].text);
	json_decref(MOVE(row->tuple));
	buf_clear(&row->diff);
}
