#include "detector/dataset/describe.h"

#include <inttypes.h>
#include <string.h>

#include "detector/batch.h"
#include "schema/tuple.h"

/* A release's tuples share the first half of their ids, by which they are found. */
#define RELEASE_DIGITS 16

static char *id_prefix(const struct release *release, char out[TUPLE_ID_SIZE])
{
	snprintf(out, TUPLE_ID_SIZE, "%016" PRIx64,
		 hash_text(release->name, hash_text(release->service, 0)));
	return out;
}

struct reading {
	struct tuple_list *list;
	struct error *error;
};

static int read_tuple(void *context, const struct record *record)
{
	const struct reading *reading = context;
	struct tuple *tuple = LIST_ADD(reading->list);

	snprintf(tuple->id, sizeof(tuple->id), "%s", record->id);
	tuple->time = record->time;
	tuple->json = json_loads(record->body, 0, NULL);
	if (json_integer_value(json_object_get(tuple->json, "version")) != TUPLE_VERSION)
		return error_set(reading->error, -EPROTO,
				 "tuple %s is damaged or from a newer stackshift", record->id);
	return 0;
}

int tuples_read(struct store *store, const struct release *release, struct tuple_list *out,
		struct error *error)
{
	char prefix[TUPLE_ID_SIZE];
	struct records_query query = { COLLECTION_TUPLES, release->service,
				       id_prefix(release, prefix), INT64_MIN, INT64_MAX };

	return store_scan_records(store, &query, read_tuple, &(struct reading){ out, error },
				  error);
}

void tuple_list_clear(struct tuple_list *list)
{
	LIST_EACH(tuple, list)
		json_decref(tuple->json);
	free(list->items);
}

bool tuple_is_final(const struct tuple *tuple)
{
	return json_is_true(json_object_get(json_object_get(tuple->json, "measures"), "final"));
}

static json_t *version_to_json(const struct function_version *version)
{
	if (!version->name)
		return json_null();
	return json_pack("{so so so si si so}", "name", json_text(version->name), "parameters",
			 json_text(version->parameters), "path", json_text(version->path), "line",
			 version->first_line, "last_line", version->last_line, "source",
			 json_text(version->text));
}

static bool calls(const struct function_version *version, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(version->calls[i].name, name))
			return true;
	return false;
}

static json_t *new_callees(const struct function_change *change)
{
	json_t *names = json_array();

	for (size_t i = 0; i < change->after.call_count; i++) {
		const char *name = change->after.calls[i].name;

		if (!calls(&change->before, change->before.call_count, name) &&
		    !calls(&change->after, i, name))
			json_array_append_new(names, json_text(name));
	}
	return names;
}

static void put_commits(json_t *json, const struct source_range *range,
			const struct function_change *change)
{
	json_t *commits = json_array(), *authors = json_array();
	bool is_rollback = false;

	LIST_EACH(position, &range->touches.functions[change - range->changes.functions.items]) {
		const struct commit *commit = &range->commits.items[*position];

		json_array_append_new(commits, json_string(commit->hash));
		json_array_append_new(authors, json_text(commit->author));
		is_rollback |= commit->is_dropped;
	}
	json_object_set_new(json, "commits", commits);
	json_object_set_new(json, "authors", authors);
	json_object_set_new(json, "is_rollback", json_boolean(is_rollback));
}

static char *encode(const struct source_range *range, const struct function_change *change,
		    size_t file_count)
{
	AUTO(json)
	json_t *json = json_pack(
		"{si so so ss ss ss so so sb si si so s{}}", "version", TUPLE_VERSION, "release",
		json_text(range->new->name), "previous_release", json_text(range->old->name),
		"commit", range->new->commit, "previous_commit", range->old->commit, "language",
		change->language, "before", version_to_json(&change->before), "after",
		version_to_json(&change->after), "is_edited", change->is_edited, "lines_added",
		change->lines_added, "lines_removed", change->lines_removed, "new_callees",
		new_callees(change), "measures");

	json_object_set_new(json, "files_changed", json_integer((json_int_t)file_count));
	put_commits(json, range, change);
	return json_dumps(json, JSON_COMPACT);
}

/* Twins, as under #if and #else, are told apart by their order. */
static void make_id(const struct release *release, const struct function_change *change,
		    struct idmap *taken, char id[TUPLE_ID_SIZE])
{
	const struct function_version *version = function_change_subject(change);
	uint64_t hash = hash_text(version->path,
				  hash_text(version->parameters, hash_text(version->name, 0)));

	while (idmap_get(taken, hash) != IDMAP_NONE)
		hash = hash_text("twin", hash);
	idmap_add(taken, hash, 0);
	snprintf(id_prefix(release, id) + RELEASE_DIGITS, TUPLE_ID_SIZE - RELEASE_DIGITS,
		 "%016" PRIx64, hash);
}

static void note_changes(const struct source_range *range, struct release_progress *progress)
{
	json_decref(progress->changed);
	progress->changed = range->problem ? NULL : json_object();
	LIST_EACH(change, &range->changes.functions) {
		release_progress_add_changed(progress, change->before.name ?: change->after.name);
		release_progress_add_changed(progress, change->after.name ?: change->before.name);
	}
}

int tuples_describe(struct store *store, const struct source_range *range,
		    struct release_progress *progress, struct error *error)
{
	AUTO_CLEAR(batch) struct batch batch = { COLLECTION_TUPLES, range->new->service };
	AUTO_CLEAR(tuple_list) struct tuple_list old = {};
	AUTO_CLEAR(idmap) struct idmap taken = {};
	size_t file_count = change_set_file_count(&range->changes);
	char id[TUPLE_ID_SIZE];
	int err = tuples_read(store, range->new, &old, error);

	note_changes(range, progress);
	progress->is_described = old.count || range->changes.functions.count;
	LIST_EACH(tuple, &old) {
		progress->has_final |= tuple_is_final(tuple);
		batch_put(&batch, tuple->id, tuple->time, NULL);
	}
	if (err || progress->has_final)
		return err;
	LIST_EACH(change, &range->changes.functions) {
		make_id(range->new, change, &taken, id);
		batch_put(&batch, id, range->new->first_seen, encode(range, change, file_count));
	}
	return batch_write(&batch, store, error);
}
