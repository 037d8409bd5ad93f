#include "cli/ask.h"
#include "cli/cells.h"

static const struct usage usage = {
	"stackshift series (--data DIR | --collector URL) --function F [--service S] [--step 1m]",
	"Shows one function's inclusive CPU over time, added up over the hosts. A step in which\n"
	"nothing was sampled has no row.\n",
	"  stackshift series --data data --service shop --function parse_order --step 15m --from 1d\n",
};

static void add_cells(struct table *table, const json_t *row)
{
	cell_text(table, row, "time");
	cell_percent(table, row, "share");
	cell_percent(table, row, "gcpu");
	cell_number(table, row, "cores", 3);
	cell_number(table, row, "samples", 0);
}

static void print(const json_t *rows)
{
	static const char *const headings[] = { "TIME",	  ">SHARE",   ">GCPU",
						">CORES", ">SAMPLES", NULL };

	print_rows(rows, headings, add_cells);
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	return ask(&(struct asking){ &series_question, &usage, print }, argc, argv, line, error);
}

COMMAND("series", GROUP_ASKING, "show one function's CPU over time", run);
