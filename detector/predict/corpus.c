#include "detector/predict/corpus.h"

#include "base/log.h"
#include "base/timestamp.h"

const char *omission_name(enum omission omission)
{
	static const char *const names[OMISSION_COUNT] = {
		"replaced",    "filtered",  "unlabelled",  "no_diff",	  "removed",
		"cold_before", "not_cause", "false_alarm", "seen_before",
	};

	return names[omission];
}

/* Notes each release's time and files, from all rows that no later one replaces. */
static void survey_releases(struct corpus *corpus)
{
	AUTO_CLEAR(idmap) struct idmap ids = {};
	AUTO_CLEAR(idmap) struct idmap files = {};

	for (uint32_t i = (uint32_t)corpus->rows.count; i--;) {
		struct corpus_row *row = &corpus->rows.items[i];
		struct corpus_release *release = &corpus->releases.items[row->example.release];

		if (idmap_add(&ids, row->id, i) != i) {
			row->omission = OMITTED_REPLACED;
			continue;
		}
		release->time = MIN(release->time, row->example.time);
		release->last_time = MAX(release->last_time, row->example.time);
		release->file_count += idmap_add(&files, row->path ^ release->key, i) == i;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct corpus_release *releases = context;
	const struct corpus_row *a = left, *b = right;

	return COMPARE(a->example.time, b->example.time) ?:
		       COMPARE(releases[a->example.release].key, releases[b->example.release].key) ?:
		       COMPARE(a->id, b->id);
}

/* A name that is used again, such as "latest", would bring later rows into training. */
static void warn_of_long_releases(const struct corpus *corpus)
{
	size_t count = 0;

	LIST_EACH(release, &corpus->releases)
		count += release->last_time - release->time > DAY_S;
	if (count)
		log_warn("the rows of %zu release%s are over a day apart, and all count as of its "
			 "first; give each release a name of its own",
			 count, count == 1 ? "" : "s");
}

void corpus_finish(struct corpus *corpus)
{
	survey_releases(corpus);
	warn_of_long_releases(corpus);
	LIST_EACH(row, &corpus->rows) {
		const struct corpus_release *release =
			&corpus->releases.items[row->example.release];

		row->example.time = release->time;
		if (row->lacks_file_count)
			example_set_files_changed(&row->example, corpus->names,
						  release->file_count);
	}
	if (corpus->rows.count)
		qsort_r(corpus->rows.items, corpus->rows.count, sizeof(*corpus->rows.items),
			compare_rows, corpus->releases.items);
}

void corpus_clear(struct corpus *corpus)
{
	free(corpus->rows.items);
	free(corpus->releases.items);
	idmap_clear(&corpus->release_of_key);
	arena_clear(&corpus->arena);
}
