#include <strings.h>

#include "base/text.h"
#include "cli/ask.h"

static const struct usage usage = {
	"stackshift profile (--data DIR | --collector URL) [--service S] [--release R] -o FILE",
	"Writes stored stacks as one pprof file or as folded stacks, for flame graph tools. A FILE\n"
	"that ends in .folded, .collapsed or .txt is folded unless --format says otherwise.\n",
	"  stackshift profile --data data --service shop --release 1.4 -o shop.pprof\n"
	"  stackshift profile --data data --service shop --from 1h --format folded | flamegraph.pl\n",
};

static void suggest_format(const char *path, struct parameters *parameters)
{
	bool is_text = text_ends_with(path, ".folded") || text_ends_with(path, ".collapsed") ||
		       text_ends_with(path, ".txt");

	if (is_text && !parameters_get(parameters, "format"))
		parameters_add(parameters, "format", "folded");
}

static bool is_binary(const struct parameters *parameters)
{
	return strcasecmp(parameters_get(parameters, "format") ?: "", "folded") != 0;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct asking asking = { &profile_question, &usage, .from_output = suggest_format,
				 .is_binary = is_binary };

	return ask(&asking, argc, argv, line, error);
}

COMMAND("profile", GROUP_ASKING, "write stored stacks as pprof or folded stacks", run);
