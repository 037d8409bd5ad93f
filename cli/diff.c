#include "cli/ask.h"
#include "cli/cells.h"

static const struct usage usage = {
	"stackshift diff (--data DIR | --collector URL) --service S --baseline R1 --candidate R2",
	"Compares two releases or two stretches of time, the largest changes of share first, in\n"
	"percentage points. These are the plain figures, noise included; `gate` gives a verdict.\n",
	"  stackshift diff --data data --service shop --baseline 1.3 --candidate 1.4\n"
	"  stackshift diff --data data --service shop --baseline-from 25h --baseline-to 24h \\\n"
	"      --candidate-from 1h\n",
};

static void add_cells(struct table *table, const json_t *row)
{
	cell_percent(table, row, "self_share_before");
	cell_percent(table, row, "self_share_after");
	table_add(table, "%+.2f", 100 * json_get_measure(row, "delta_self_share"));
	cell_percent(table, row, "share_before");
	cell_percent(table, row, "share_after");
	table_add(table, "%+.2f", 100 * json_get_measure(row, "delta_share"));
	cell_function(table, row);
}

static void print(const json_t *rows)
{
	static const char *const headings[] = { ">SELF BEFORE",	 ">AFTER", ">CHANGE",
						">SHARE BEFORE", ">AFTER", ">CHANGE",
						"FUNCTION",	 NULL };

	print_rows(rows, headings, add_cells);
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	return ask(&(struct asking){ &diff_question, &usage, print }, argc, argv, line, error);
}

COMMAND("diff", GROUP_ASKING, "compare two releases or times, function by function", run);
