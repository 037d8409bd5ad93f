#include "cli/ask.h"
#include "cli/finding_text.h"

static const struct usage usage = {
	"stackshift detect (--data DIR | --collector URL) [--min-delta SHARE] [OPTION...]",
	"Makes one pass of the detector, taking the end of the newest data as now, and lists every\n"
	"finding, earlier ones included. Only a regression is bad news. Exits 0 whatever it finds.\n"
	"`stackshift explain ID` shows one in full.\n",
	"  stackshift detect --data data\n"
	"  stackshift detect --data data --min-delta 0.005% --kind regression --state open --json\n",
};

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	return ask(&(struct asking){ &detect_question, &usage, print_findings }, argc, argv, line,
		   error);
}

COMMAND("detect", GROUP_ASKING, "find regressions and the commits behind them", run);
