#include "cli/ask.h"
#include "cli/finding_text.h"

static const struct usage usage = {
	"stackshift explain (--data DIR | --collector URL) ID [--json]",
	"Shows one finding in full: the change and its cost, the call path, what else moved with it,\n"
	"and the commits that may have caused it, each with its diff and the reason for its rank.\n",
	"  stackshift explain --data data 9f3c41d2\n",
};

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	return ask(&(struct asking){ &explain_question, &usage, print_finding, .argument = "id" },
		   argc, argv, line, error);
}

COMMAND("explain", GROUP_ASKING, "show a finding with its call path and suspects", run);
