#include "detector/dataset/feedback_index.h"

#include <string.h>

#include "base/hash.h"
#include "detector/blame/suspects.h"
#include "detector/finding/finding.h"
#include "detector/finding/view.h"
#include "detector/source/join.h"

/* A sampled function that some feedback is about. */
struct mention {
	struct function function;
	enum feedback_action action;
	int64_t at;
	bool is_own;   /* the finding is named after it */
	uint32_t next; /* another mention with the same key, or IDMAP_NONE */
};

struct feedback_index {
	LIST(struct mention) mentions;
	struct idmap first; /* by key_of */
	struct strtab texts;
};

struct reading {
	struct feedback_index *index;
	struct store *store;
	const struct feedback_entry *entry;
	struct error *error;
};

static uint64_t key_of(const char *service, const char *release, const char *function)
{
	return hash_text(service, hash_text(release, join_key(function)));
}

/* about is the finding, or one of its parts that names a function. */
static void add_mention(const struct reading *reading, const json_t *finding, const json_t *about)
{
	struct feedback_index *index = reading->index;
	const char *name = json_get_text(about, "function");

	if (!name)
		return;

	uint64_t key = key_of(json_get_text(finding, "service") ?: "",
			      json_get_text(finding, "release"), name);
	uint32_t position = (uint32_t)index->mentions.count;
	uint32_t first = idmap_add(&index->first, key, position);

	*LIST_ADD(&index->mentions) = (struct mention){
		{ .name = strtab_keep(&index->texts, name),
		  .file = strtab_keep(&index->texts, json_get_text(about, "file")),
		  .variant = "",
		  .module = "" },
		reading->entry->action,
		reading->entry->at,
		about == finding,
		first == position ? IDMAP_NONE : index->mentions.items[first].next,
	};
	if (first != position)
		index->mentions.items[first].next = position;
}

static int read_finding(void *context, const struct record *record)
{
	const struct reading *reading = context;
	AUTO(json) json_t *finding = NULL;
	const json_t *other;
	size_t i;
	int err = finding_view(record->body, true, &finding, reading->error);

	if (err || !json_get_text(finding, "release"))
		return err;
	add_mention(reading, finding, finding);
	json_array_foreach(json_object_get(finding, "folded"), i, other)
		add_mention(reading, finding, other);
	other = json_array_get(json_object_get(finding, "suspects"), 0);
	if (json_get_measure(other, "confidence") >= BLAME_CONFIDENCE)
		add_mention(reading, finding, other);
	return 0;
}

static int read_feedback(void *context, const struct record *record)
{
	struct reading reading = *(struct reading *)context;
	struct records_query query = { COLLECTION_FINDINGS, NULL, record->id, INT64_MIN,
				       INT64_MAX };
	AUTO_CLEAR(feedback) struct feedback feedback = {};
	int err = feedback_parse(record, &feedback, reading.error);

	if (err)
		return err;
	reading.entry = &feedback.history.items[feedback.history.count - 1];
	return store_scan_records(reading.store, &query, read_finding, &reading, reading.error);
}

int feedback_index_new(struct store *store, struct feedback_index **out, struct error *error)
{
	AUTO(feedback_index) struct feedback_index *index = xcalloc(1, sizeof(*index));
	struct records_query query = { COLLECTION_FEEDBACK, .from = INT64_MIN, .to = INT64_MAX };
	int err = store_scan_records(store, &query, read_feedback,
				     &(struct reading){ index, store, .error = error }, error);

	if (!err)
		*out = MOVE(index);
	return err;
}

void feedback_index_free(struct feedback_index *index)
{
	free(index->mentions.items);
	idmap_clear(&index->first);
	strtab_clear(&index->texts);
	free(index);
}

/* The latest feedback on a finding of the function itself, or else on one that it is part of. */
static bool is_better(const struct mention *mention, const struct mention *other)
{
	return !other ||
	       (mention->is_own != other->is_own ? mention->is_own : mention->at > other->at);
}

static const struct mention *find(const struct feedback_index *index, const struct value *values)
{
	const struct function_version version = { .name = values[TUPLE_FUNCTION].text,
						  .parameters = "",
						  .path = values[TUPLE_PATH].text };
	uint64_t key = key_of(values[TUPLE_SERVICE].text, values[TUPLE_RELEASE].text, version.name);
	const struct mention *best = NULL;

	for (uint32_t at = idmap_get(&index->first, key); at != IDMAP_NONE;) {
		const struct mention *mention = &index->mentions.items[at];

		if (is_better(mention, best) && join_score(&mention->function, &version))
			best = mention;
		at = mention->next;
	}
	return best;
}

void feedback_index_apply(const struct feedback_index *index, struct row *row)
{
	const struct mention *mention = index->mentions.count ? find(index, row->values) : NULL;

	if (!mention)
		return;
	if (mention->action != FEEDBACK_CLEAR)
		row->values[TUPLE_FEEDBACK] = value_text(finding_status_names[mention->action]);
	row->values[TUPLE_FEEDBACK_AT] = value_integer(mention->at);
}
