#include "cli/ask.h"
#include "cli/cells.h"

static const struct usage usage = {
	"stackshift top (--data DIR | --collector URL) [--service S] [--release R] [OPTION...]",
	"Lists the functions that cost most, over all stored time unless --from or --to is given.\n"
	"SHARE is the part of the service's CPU with the function anywhere on the stack, SELF the part\n"
	"with it as the leaf, and GCPU the first as a part of the whole fleet's CPU.\n",
	"  stackshift top --data data --service shop --from 1h\n"
	"  stackshift top --collector http://127.0.0.1:7480 --self --limit 50 --json\n",
};

static void add_cells(struct table *table, const json_t *row)
{
	cell_percent(table, row, "share");
	cell_percent(table, row, "self_share");
	cell_percent(table, row, "gcpu");
	cell_number(table, row, "cores", 3);
	cell_function(table, row);
}

static void print(const json_t *rows)
{
	static const char *const headings[] = { ">SHARE", ">SELF",    ">GCPU",
						">CORES", "FUNCTION", NULL };

	print_rows(rows, headings, add_cells);
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	return ask(&(struct asking){ &top_question, &usage, print }, argc, argv, line, error);
}

COMMAND("top", GROUP_ASKING, "list the functions that cost most", run);
