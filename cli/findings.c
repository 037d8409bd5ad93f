#include "cli/ask.h"
#include "cli/finding_text.h"

static const struct usage usage = {
	"stackshift findings (--data DIR | --collector URL) [OPTION...]",
	"Lists what the detector has found so far, oldest first. Unlike `detect`, it only reads.\n",
	"  stackshift findings --collector http://127.0.0.1:7480 --kind regression --state open\n"
	"  stackshift findings --data data --service shop --from 7d --json\n",
};

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	return ask(&(struct asking){ &findings_question, &usage, print_findings }, argc, argv, line,
		   error);
}

COMMAND("findings", GROUP_ASKING, "list the findings without making a pass", run);
