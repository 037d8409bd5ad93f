#include "cli/ask.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/target.h"

struct inquiry {
	const struct asking *asking;
	struct target target;
	LIST(struct setting) flags; /* the question's tables as one, without the argument */
	void *values;		    /* only checked here; the answer is made from the texts */
	struct parameters parameters;
	const char *output;
	bool json, html;
};

#define FIELD(name) offsetof(struct inquiry, name)
static const struct setting json_settings[] = {
	{ "json", parse_flag, FIELD(json), NULL, "print JSON" },
	{},
};
static const struct setting download_settings[] = {
	{ "output", parse_text, FIELD(output), "-", "the file to write; - is standard output",
	  "FILE", 'o' },
	{},
};
static const struct setting html_settings[] = {
	{ "html", parse_flag, FIELD(html), NULL, "write a web page that needs no other file" },
	{ "output", parse_text, FIELD(output), "-", "the file for --html; - is standard output",
	  "FILE", 'o' },
	{},
};

static void inquiry_clear(struct inquiry *inquiry)
{
	target_clear(&inquiry->target);
	parameters_clear(&inquiry->parameters);
	free(inquiry->flags.items);
	free(inquiry->values);
}

static void gather_flags(struct inquiry *inquiry)
{
	const struct question *question = inquiry->asking->question;
	const char *argument = inquiry->asking->argument;

	for (size_t i = 0; i < QUESTION_MAX_TABLES && question->tables[i].table; i++) {
		for (const struct setting *row = question->tables[i].table; row->name; row++) {
			struct setting flag = *row;

			flag.offset += question->tables[i].offset;
			if (!argument || strcmp(argument, row->name) != 0)
				*LIST_ADD(&inquiry->flags) = flag;
		}
	}
	*LIST_ADD(&inquiry->flags) = (struct setting){};
	inquiry->values = xcalloc(1, question->values_size);
}

static int parse(struct inquiry *inquiry, int argc, char **argv, struct command_line *line,
		 struct error *error)
{
	const struct asking *asking = inquiry->asking;
	size_t arguments = asking->argument != NULL;

	gather_flags(inquiry);

	const struct setting_group groups[] = {
		{ inquiry->flags.items, inquiry->values },
		{ asking->question->is_download ? download_settings : json_settings, inquiry },
		{ asking->html_question ? html_settings : (const struct setting[]){ {} }, inquiry },
		TARGET_GROUPS(&inquiry->target),
		{}
	};
	int err = command_parse(asking->usage, groups, arguments, arguments, argc, argv, line,
				error);
	if (err)
		return err;
	if (inquiry->html && inquiry->json)
		return error_set(error, -EINVAL, "give either --html or --json, not both");
	if (asking->html_question && !inquiry->html && strcmp(inquiry->output, "-") != 0)
		return error_set(error, -EINVAL, "-o goes with --html");
	parameters_add_given(&inquiry->parameters, line, inquiry->flags.items);
	if (arguments)
		parameters_add(&inquiry->parameters, asking->argument, line->arguments.items[0]);
	if (asking->from_output && strcmp(inquiry->output, "-") != 0)
		asking->from_output(inquiry->output, &inquiry->parameters);
	err = target_open(&inquiry->target, error);
	if (err || !asking->prepare || !inquiry->target.store)
		return err;
	return asking->prepare(inquiry->target.store, error);
}

/* In an order that never leaves a manifest beside data that it does not describe. */
static int publish_with_manifest(struct file_draft *data, const char *output,
				 const json_t *manifest, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s.manifest.json", output);
	AUTO_CLEAR(file_draft) struct file_draft draft = {};
	int err = file_draft_open(&draft, path, 0666, error);

	if (err)
		return err;
	json_dumpf(manifest, draft.stream, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	fputc('\n', draft.stream);
	if (fflush(data->stream) || ferror(data->stream) || fflush(draft.stream))
		return error_from_errno(error, "cannot write %s", output);
	if (draft.temporary)
		unlink(draft.path);
	return file_draft_publish(data, error) ?: file_draft_publish(&draft, error);
}

static int download(struct inquiry *inquiry, const struct question *question, struct error *error)
{
	const struct asking *asking = inquiry->asking;
	AUTO_CLEAR(file_draft) struct file_draft draft = {};
	int err = file_draft_open(&draft, inquiry->output, 0666, error);

	if (err)
		return err;
	if (asking->is_binary && asking->is_binary(&inquiry->parameters) &&
	    isatty(fileno(draft.stream)))
		return error_set(error, -EINVAL, "this format is not text; give -o FILE");
	if (inquiry->html && isatty(fileno(draft.stream)))
		return error_set(error, -EINVAL, "a web page is for a browser; give -o FILE");

	AUTO_CLEAR(answer) struct answer answer = { .stream = draft.stream };
	err = target_ask(&inquiry->target, question, &inquiry->parameters, &answer, error);
	if (err)
		return err;
	if (answer.json && draft.temporary)
		return publish_with_manifest(&draft, inquiry->output, answer.json, error);
	return file_draft_publish(&draft, error);
}

int ask(const struct asking *asking, int argc, char **argv, struct command_line *line,
	struct error *error)
{
	AUTO_CLEAR(inquiry) struct inquiry inquiry = { asking };
	AUTO_CLEAR(answer) struct answer answer = {};
	int err = parse(&inquiry, argc, argv, line, error);

	if (err)
		return err;
	if (asking->question->is_download)
		return download(&inquiry, asking->question, error);
	if (inquiry.html)
		return download(&inquiry, asking->html_question, error);
	err = target_ask(&inquiry.target, asking->question, &inquiry.parameters, &answer, error);
	if (err)
		return err;
	if (inquiry.json)
		command_print_json(answer.json);
	else
		asking->print(answer.json);
	return asking->exit_code ? asking->exit_code(answer.json) : EXIT_OK;
}
