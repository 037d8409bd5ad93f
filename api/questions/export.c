/* The data set and the series, as files. */
#include "detector/dataset/export.h"

#include "api/questions.h"
#include "base/buf.h"

/* Appends "; HEADING: 12 unstable, 3 inconclusive", unless every count is zero. */
static void add_counts(struct buf *note, const char *heading, json_t *counts)
{
	bool is_first = true;
	const char *name;
	json_t *count;

	json_object_foreach(counts, name, count)
	{
		if (!json_integer_value(count))
			continue;
		if (is_first)
			buf_printf(note, "; %s:", heading);
		buf_printf(note, "%s %lld %s", is_first ? "" : ",", json_integer_value(count),
			   name);
		is_first = false;
	}
}

static void note_counts(struct answer *answer)
{
	const json_t *counts = json_object_get(answer->json, "counts");
	double stored = json_get_measure(counts, "stored");
	AUTO_CLEAR(buf) struct buf note = {};

	buf_printf(&note, "exported %.0f of %.0f tuples", json_get_measure(answer->json, "rows"),
		   stored);
	add_counts(&note, "labels", json_object_get(counts, "label"));
	add_counts(&note, "split", json_object_get(counts, "split"));
	add_counts(&note, "removed", json_object_get(counts, "removed"));
	add_counts(&note, "kept but marked as filtered", json_object_get(counts, "filtered"));
	if (!stored)
		buf_add_text(&note,
			     "; tuples need samples of two releases of a service, each tied "
			     "to its commit with `stackshift release add`; `stackshift detect` "
			     "says if a repository cannot be read");
	answer_note(answer, "%s", buf_text(&note));
}

static int answer_tuples(const void *values, struct store *store, struct answer *answer,
			 struct error *error)
{
	const struct export_options *options = values;
	int err = export_tuples(store, options, answer->stream, &answer->json, error);

	if (err)
		return err;
	answer->type = row_format_media_type(options->download.format);
	note_counts(answer);
	return 0;
}

const struct question export_question = {
	"export",
	answer_tuples,
	sizeof(struct export_options),
	{ { download_option_settings, offsetof(struct export_options, download) },
	  { export_settings } },
	.is_download = true,
};
