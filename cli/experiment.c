#include "cli/experiment.h"

#include <string.h>
#include <unistd.h>

#include "api/page/report.h"
#include "api/questions/flame.h"
#include "base/text.h"
#include "cli/experiment_text.h"
#include "cli/repo_options.h"
#include "cli/runtime_flags.h"
#include "detector/experiment/console.h"

#define FIELD(name) offsetof(struct experiment, name)
const struct setting experiment_settings[] = {
	{ "fleet", parse_count, FIELD(fleet), NULL,
	  "also give the change in cores and memory over N instances" },
	{ "json", parse_flag, FIELD(wants[REPORT_JSON]), NULL, "report as JSON" },
	{ "markdown", parse_flag, FIELD(wants[REPORT_MARKDOWN]), NULL,
	  "report as Markdown, for a pull request" },
	{ "html", parse_flag, FIELD(wants[REPORT_HTML]), NULL,
	  "report as a web page with the flame graph" },
	{ "output", parse_list, FIELD(outputs), NULL,
	  "write a report to FILE.json, .md, .html or .txt; repeatable", "FILE", 'o' },
	{},
};

static enum report_format format_of(const char *path, enum report_format otherwise)
{
	static const char *const endings[] = { ".txt", ".json", ".md", ".html" };

	for (enum report_format format = 0; format < REPORT_FORMATS; format++)
		if (text_ends_with(path, endings[format]))
			return format;
	return otherwise;
}

/* The format that a flag asks for goes to standard output unless a file takes it. */
static int open_reports(struct experiment *experiment, struct error *error)
{
	enum report_format asked = REPORT_TEXT;

	for (enum report_format format = REPORT_JSON; format < REPORT_FORMATS; format++) {
		if (experiment->wants[format] && asked)
			return error_set(error, -EINVAL,
					 "give one of --json, --markdown and --html; "
					 "for more, repeat -o with files of those endings");
		asked = experiment->wants[format] ? format : asked;
	}
	experiment->shown = asked;
	LIST_EACH(path, &experiment->outputs) {
		if (!strcmp(*path, "-"))
			continue;

		struct report_file *file = LIST_ADD(&experiment->files);
		file->format = format_of(*path, asked ?: REPORT_FORMATS);
		if (file->format == REPORT_FORMATS)
			return error_set(
				error, -EINVAL,
				"-o %.200s: end the name in .json, .md, .html or .txt, or give the format's flag",
				*path);
		experiment->shown = file->format == asked ? REPORT_TEXT : experiment->shown;

		int err = file_draft_open(&file->draft, *path, 0666, error);
		if (err)
			return err;
	}
	if (experiment->shown == REPORT_HTML && isatty(STDOUT_FILENO))
		return error_set(error, -EINVAL, "a web page is for a browser; give -o FILE");
	return 0;
}

int experiment_open(struct experiment *experiment, const struct command_line *line,
		    struct error *error)
{
	struct workshop_options *options = &experiment->workshop_options;

	if (!options->repo && (options->build || options->run))
		return error_set(error, -EINVAL, "--build and --run go with --repo");
	if (options->repo && !options->run)
		return error_set(error, -EINVAL,
				 "--run COMMAND is required: what is measured in each revision");
	if (experiment->lab_options.sampling.gives_runtime_flags)
		experiment->lab_options.amend_for_sampling = runtime_flags_export;
	experiment->default_cache = repo_default_cache();
	options->cache_dir = options->cache_dir ?: experiment->default_cache;

	int err = lab_init(&experiment->lab, &experiment->lab_options, error);
	if (!err && options->repo)
		err = workshop_open(&experiment->workshop, options, error);
	console_open(line->log_level >= LEVEL_INFO);
	return err ?: open_reports(experiment, error);
}

void experiment_clear(struct experiment *experiment)
{
	console_erase();
	LIST_EACH(file, &experiment->files)
		file_draft_clear(&file->draft);
	free(experiment->files.items);
	workshop_clear(&experiment->workshop);
	lab_clear(&experiment->lab);
	free(experiment->default_cache);
}

int experiment_fail(const struct experiment *experiment, int err)
{
	AUTO_FREE char *output = xstrdup(experiment->lab.output ?: "");
	char *rest = output;

	console_erase();
	for (char *line; *output && (line = text_next_line(&rest));)
		fprintf(stderr, "| %s\n", line);
	return err;
}

static json_t *flame_of(const struct duel *duel)
{
	AUTO_CLEAR(profile_pair) struct profile_pair pair = {};
	AUTO_CLEAR(named_flame) struct named_flame named = {};

	if (!duel->profiles[BASELINE])
		return json_null();
	profile_pair_init(&pair, duel->profiles);
	flame_build(&(struct flame_source){ { pair.trees[BASELINE], pair.trees[CANDIDATE] },
					    FLAME_DEFAULT_NODES },
		    &named.flame);
	LIST_EACH(id, &named.flame.functions)
		*LIST_ADD(&named.functions) = pair.functions.items[idmap_get(&pair.positions, *id)];
	memcpy(named.samples, pair.samples, sizeof(named.samples));
	return flame_to_json(&named);
}

static void write_report(FILE *stream, enum report_format format, const char *kind, json_t *result,
			 const struct duel *duel)
{
	if (format == REPORT_JSON) {
		command_write_json(result, stream);
		return;
	}

	AUTO(json)
	json_t *outline = (strcmp(kind, "ab") ? outline_bisection : outline_comparison)(result);
	if (format == REPORT_HTML) {
		AUTO(json)
		json_t *content = json_pack("{sO sO so}", "result", result, "outline", outline,
					    "flame", flame_of(duel));

		html_report_write(kind, content, stream);
	} else {
		(format == REPORT_TEXT ? outline_write_text : outline_write_markdown)(outline,
										      stream);
	}
}

int experiment_report(struct experiment *experiment, const char *kind, json_t *result,
		      const struct duel *duel, struct error *error)
{
	int err = 0;

	console_erase();
	write_report(stdout, experiment->shown, kind, result, duel);
	LIST_EACH(file, &experiment->files) {
		write_report(file->draft.stream, file->format, kind, result, duel);
		err = file_draft_publish(&file->draft, error) ?: err;
	}
	return err;
}
