#include "api/questions.h"
#include "api/questions/selection.h"
#include "base/compress.h"
#include "collector/query_profile.h"
#include "profile/folded.h"
#include "profile/pprof.h"

struct values {
	struct selection selection;
	bool is_folded;
};

static int parse_format(const char *text, void *field, struct error *error)
{
	int choice = parse_choice(text, (const char *const[]){ "pprof", "folded", NULL }, error);

	*(bool *)field = choice == 1;
	return MIN(choice, 0);
}

#define FIELD(name) offsetof(struct values, name)
static const struct setting settings[] = {
	{ "format", parse_format, FIELD(is_folded), "pprof", "pprof or folded", "NAME" },
	{},
};

/* With gzip, as pprof's own tools write it. */
static void write_pprof(const struct profile *profile, struct buf *out)
{
	AUTO_CLEAR(buf) struct buf plain = {};

	pprof_encode(profile, &plain);
	compress_gzip(plain.data, plain.size, out);
}

static int answer_profile(const void *context, struct store *store, struct answer *answer,
			  struct error *error)
{
	struct values values = *(const struct values *)context;
	AUTO(profile) struct profile *profile = NULL;
	AUTO_CLEAR(buf) struct buf bytes = {};
	int err = selection_complete(&values.selection, error);

	if (!err)
		err = query_profile(store, &values.selection, &profile, error);
	if (err)
		return err;
	if (!profile->samples.count)
		return selection_explain_empty(&values.selection, store, error);
	(values.is_folded ? folded_write : write_pprof)(profile, &bytes);
	answer->type = values.is_folded ? "text/plain; charset=utf-8" : "application/octet-stream";
	fwrite(buf_text(&bytes), 1, bytes.size, answer->stream);
	return 0;
}

const struct question profile_question = {
	.name = "profile",
	.answer = answer_profile,
	.values_size = sizeof(struct values),
	.tables = { { selection_settings, FIELD(selection) }, { settings } },
	.is_download = true,
};
