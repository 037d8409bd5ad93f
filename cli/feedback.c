#include <string.h>

#include "api/questions.h"
#include "cli/command.h"
#include "cli/finding_text.h"
#include "cli/target.h"

static const struct usage usage = {
	"stackshift feedback (--data DIR | --collector URL) ACTION ID [OPTION...]",
	"Records what you make of a regression. The latest action counts.\n"
	"  acknowledge   someone is on it; no further route is told, unless its cost doubles\n"
	"  mute          ends its alerts until --for or --until has passed\n"
	"  expected      ends its alerts: the cost is real, and accepted\n"
	"  false-alarm   ends its alerts: the detector is wrong\n"
	"  clear         takes back any of these\n",
	"  stackshift feedback --data data acknowledge 9f3c41d2\n"
	"  stackshift feedback --data data mute 9f3c41d2 --for 3d --note 'fixed in the next release'\n"
	"  stackshift feedback --collector https://profiles.example.com:7480 \\\n"
	"      --token-file oncall.token false-alarm 9f3c41d2\n",
};

static const struct setting json_settings[] = {
	{ "json", parse_flag, 0, NULL, "print the finding as JSON" },
	{},
};

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	const struct question *question = &feedback_question;
	AUTO_CLEAR(target) struct target target = {};
	AUTO_CLEAR(parameters) struct parameters parameters = {};
	AUTO_CLEAR(answer) struct answer answer = {};
	AUTO_FREE void *values = xcalloc(1, question->values_size);
	bool json = false;
	const struct setting_group groups[] = { { question->tables[0].table, values },
						{ json_settings, &json },
						TARGET_GROUPS(&target),
						{} };
	int err = command_parse(&usage, groups, 2, 2, argc, argv, line, error);

	if (err)
		return err;
	parameters_add(&parameters, "action", line->arguments.items[0]);
	parameters_add(&parameters, "id", line->arguments.items[1]);
	parameters_add_given(&parameters, line, question->tables[0].table);
	if (!parameters_get(&parameters, "by"))
		parameters_add(&parameters, "by", getenv("SUDO_USER") ?: getenv("USER"));
	err = target_ask(&target, question, &parameters, &answer, error);
	if (!err)
		(json ? command_print_json : print_feedback)(answer.json);
	return err;
}

COMMAND("feedback", GROUP_ASKING, "acknowledge or mute a regression, or call it expected or false",
	run);
