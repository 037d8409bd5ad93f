#include "cli/ask.h"
#include "cli/finding_text.h"

static const struct usage usage = {
	"stackshift explain (--data DIR | --collector URL) ID [--json | --html -o FILE]",
	"Shows one finding in full: the change and its cost, the call path, what else moved with it,\n"
	"and the commits that may have caused it, each with its diff and the reason for its rank.\n"
	"--html writes it as the web page shows it, with its series and flame graph, in one file to\n"
	"attach to a ticket. That file holds source code.\n",
	"  stackshift explain --data data 9f3c41d2\n"
	"  stackshift explain --collector http://127.0.0.1:7480 9f3c41d2 --html -o report.html\n",
};

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct asking asking = { &explain_question, &usage, print_finding, .argument = "id",
				 .html_question = &report_question };

	return ask(&asking, argc, argv, line, error);
}

COMMAND("explain", GROUP_ASKING, "show a finding with its call path and suspects", run);
