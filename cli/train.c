#include <sys/stat.h>

#include "api/page/report.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/training_text.h"
#include "detector/predict/model_file.h"
#include "detector/predict/training.h"

struct options {
	struct training_options training;
	const char *output, *report, *earlier;
	bool json;
};

#define FIELD(name) offsetof(struct options, name)
static const struct setting settings[] = {
	{ "output", parse_text, FIELD(output), NULL, "the model file to write", "FILE", 'o' },
	{ "report", parse_text, FIELD(report), NULL,
	  "also write a web page with the curves, which needs no other file", "FILE" },
	{ "continue-from", parse_text, FIELD(earlier), NULL,
	  "an earlier model to build on, of this service or another", "FILE" },
	{ "json", parse_flag, FIELD(json), NULL, "print JSON" },
	{},
};

static const struct usage usage = {
	"stackshift train DATASET... [-o MODEL] [OPTION...]",
	"Learns from what `stackshift export` wrote, in any of its formats, which changes are likely\n"
	"to be CPU regressions. The rows are split by time: the earliest train, the next choose\n"
	"thresholds, and the latest measure. The report says whether any model beats counting changed\n"
	"lines, and how many changes could skip performance tests. Poor scores still exit with 0.\n"
	"The model holds words of the source, comments and strings included; share it as you would that.\n",
	"  stackshift train tuples.parquet -o risk.model --report risk.html\n"
	"  stackshift train tuples.parquet --recall 99% --json\n"
	"  stackshift train search.parquet --continue-from shop.model --half-life 90d -o search.model\n",
};

/* Both are opened before the work, so that a wrong path does not waste it. */
struct outputs {
	struct file_draft model, report;
};

static void outputs_clear(struct outputs *outputs)
{
	file_draft_clear(&outputs->model);
	file_draft_clear(&outputs->report);
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	if (!one || !other)
		return false;
	if (stat(one, &a) || stat(other, &b))
		return !strcmp(one, other);
	return S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int open_output(const char *path, const struct string_list *data, struct file_draft *draft,
		       struct error *error)
{
	if (!path)
		return 0;
	if (!strcmp(path, "-"))
		return error_set(error, -EINVAL, "standard output has the scores; give a file");
	LIST_EACH(input, data)
		if (is_same_file(path, *input))
			return error_set(error, -EINVAL,
					 "%s is the data set; write to another file", path);
	return file_draft_open(draft, path, 0666, error);
}

static int open_outputs(const struct options *options, const struct string_list *data,
			struct outputs *outputs, struct error *error)
{
	if (is_same_file(options->report, options->output) ||
	    is_same_file(options->report, options->earlier))
		return error_set(error, -EINVAL, "--report needs a file of its own");
	return open_output(options->output, data, &outputs->model, error) ?:
		       open_output(options->report, data, &outputs->report, error);
}

static int publish(struct outputs *outputs, const struct model_set *set, json_t *report,
		   struct error *error)
{
	AUTO_CLEAR(buf) struct buf bytes = {};
	int err = 0;

	if (outputs->model.stream) {
		model_set_encode(set, &bytes);
		fwrite(bytes.data, 1, bytes.size, outputs->model.stream);
		err = file_draft_publish(&outputs->model, error);
	}
	if (err || !outputs->report.stream)
		return err;
	html_report_write("training", report, outputs->report.stream);
	return file_draft_publish(&outputs->report, error);
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct options options = {};
	const struct setting_group groups[] = { { settings, &options },
						{ training_settings, &options.training },
						{} };
	AUTO_CLEAR(outputs) struct outputs outputs = {};
	AUTO_CLEAR(model_set) struct model_set set = {};
	AUTO(json) json_t *report = NULL;

	int err = command_parse(&usage, groups, 1, ANY_NUMBER, argc, argv, line, error);
	err = err ?: open_outputs(&options, &line->arguments, &outputs, error);
	if (!err && options.earlier)
		err = model_set_read(options.earlier, &set, error);
	err = err ?: training_run(&line->arguments, &options.training, &set, &report, error);
	err = err ?: publish(&outputs, &set, report, error);
	if (err)
		return err;
	for (enum model_kind kind = 0; kind < MODEL_COUNT; kind++)
		json_object_del(json_object_get(json_object_get(report, "models"),
						model_recipes[kind].name),
				"curve");
	if (options.json)
		command_print_json(report);
	else
		training_print(report);
	return EXIT_OK;
}

COMMAND("train", GROUP_BEFORE_PRODUCTION, "learn from the data set which changes are risky", run);
