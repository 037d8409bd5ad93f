#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/ask.h"
#include "cli/cells.h"
#include "cli/finding_text.h"

static const struct usage usage = {
	"stackshift gate (--data DIR | --collector URL) --service S --baseline R1 --candidate R2 [OPTION...]",
	"Judges a canary, each host against its own past. Exits 1 if some function's share of the\n"
	"service rose by more than the tolerance, 0 if that is ruled out, and 3 if it is too early to\n"
	"say. A cost that only moved from one function to another passes.\n",
	"  stackshift gate --data data --service shop --baseline v41 --candidate v42\n"
	"  stackshift gate --collector http://127.0.0.1:7480 --service shop --baseline v41 \\\n"
	"      --candidate v42 --tolerance 0.2% --json\n",
};

static void add_cells(struct table *table, const json_t *row)
{
	const char *doubt = json_get_text(row, "objection") ?: "unsure";
	bool is_self = json_has_text(row, "measure", "self");
	char change[CHANGE_TEXT_SIZE];

	cell_text(table, row, "function");
	cell_text(table, row, "measure");
	cell_percent(table, row, is_self ? "self_share_before" : "share_before");
	cell_percent(table, row, is_self ? "self_share_after" : "share_after");
	table_add(table, "%s", format_change(row, "delta_normalised", change));
	table_add(table, "%s",
		  json_is_true(json_object_get(row, "regressed")) ? "regressed" : doubt);
}

static void print(const json_t *answer)
{
	static const char *const headings[] = {
		"FUNCTION", "MEASURE", ">BEFORE", ">AFTER", "CHANGE (95% INTERVAL)", "", NULL
	};
	AUTO_FREE char *line = xasprintf("%s: %s", json_get_text(answer, "verdict") ?: "",
					 json_get_text(answer, "reason") ?: "");
	AUTO_FREE char *printable = text_printable(line, false);
	const json_t *slowdown = json_object_get(answer, "slowdown");
	double detectable = json_get_measure(answer, "detectable");

	printf("%s (tolerance %.3g%%).\n", printable, 100 * json_get_measure(answer, "tolerance"));
	if (isfinite(detectable))
		printf("The data so far can detect a change of %.2g%% of the service's CPU in any function.\n",
		       100 * detectable);
	if (json_is_object(slowdown))
		printf("Beside the baseline, the unchanged functions use %+.1f%% CPU (%+.1f to %+.1f).\n",
		       100 * json_get_measure(slowdown, "change"),
		       100 * json_get_measure(slowdown, "change_low"),
		       100 * json_get_measure(slowdown, "change_high"));
	if (json_array_size(json_object_get(answer, "functions")))
		putchar('\n');
	print_rows(json_object_get(answer, "functions"), headings, add_cells);
}

static int exit_code(const json_t *answer)
{
	const char *verdict = json_get_text(answer, "verdict") ?: "";

	return !strcmp(verdict, "passed")    ? EXIT_OK :
	       !strcmp(verdict, "regressed") ? EXIT_REGRESSED :
					       EXIT_INCONCLUSIVE;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	return ask(&(struct asking){ &gate_question, &usage, print, exit_code }, argc, argv, line,
		   error);
}

COMMAND("gate", GROUP_ASKING, "judge a canary release against its baseline", run);
