#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/ask.h"
#include "cli/cells.h"

#define NAMES_SHOWN 6
#define COLUMNS 96
#define SHORT_HASH 12

static const struct usage usage = {
	"stackshift status (--data DIR | --collector URL) [--service S] [OPTION...]",
	"Shows which hosts report and which went silent, how good the stacks are, and which services\n"
	"lack symbols or a commit, with what to do about each. It covers what was seen within a day of\n"
	"the newest data; a service's figures are those of its latest hour. With --collector it\n"
	"also names the routes that cannot deliver alerts.\n",
	"  stackshift status --collector http://127.0.0.1:7480\n"
	"  stackshift status --data data --limit 0 --json\n",
};

static long long count_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* By the clock of whoever answered. The caller frees it. */
static char *age_of(const json_t *object, const json_t *answer)
{
	char text[TIMESTAMP_TEXT_SIZE];
	int64_t then, now;

	if (timestamp_parse(json_get_text(object, "last_seen") ?: "", 0, DATE_ORDER_UNKNOWN, &then,
			    NULL) ||
	    timestamp_parse(json_get_text(answer, "time") ?: "", 0, DATE_ORDER_UNKNOWN, &now, NULL))
		return xstrdup("never");
	return xasprintf("%s %s", duration_format(llabs(now - then), text),
			 then > now ? "ahead" : "ago");
}

static void cell_age(struct table *table, const json_t *row, const json_t *answer)
{
	AUTO_FREE char *age = age_of(row, answer);

	table_add(table, "%s", age);
}

static void cell_problems(struct table *table, const json_t *row)
{
	const json_t *kinds = json_object_get(row, "problems");
	const char *module = json_get_text(row, "unnamed_module");
	AUTO_CLEAR(buf) struct buf text = {};

	for (size_t i = 0; i < json_array_size(kinds); i++) {
		const char *kind = json_string_value(json_array_get(kinds, i)) ?: "";

		buf_printf(&text, "%s%s", i ? ", " : "",
			   !strcmp(kind, "hosts_silent") ? "silent" : kind);
		if (!strcmp(kind, "no_symbols"))
			buf_printf(&text, " (%s)", module ?: "code in no file");
	}
	table_add(table, "%s", text.size ? buf_text(&text) : "-");
}

static void print_table(const struct table *table, size_t shown, long long total)
{
	if (!shown)
		return;
	putchar('\n');
	table_print(table);
	if (total > (long long)shown)
		printf("and %lld more; --limit 0 lists all\n", total - (long long)shown);
}

static void print_hosts(const json_t *answer)
{
	static const char *const headings[] = { "HOST", ">LAST SEEN", ">LOST", "PROBLEMS", NULL };
	const json_t *hosts = json_object_get(answer, "hosts"),
		     *rows = json_object_get(hosts, "items");
	AUTO(table) struct table *table = table_new(headings);

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);

		cell_text(table, row, "host");
		cell_age(table, row, answer);
		cell_percent(table, row, "lost_share");
		cell_problems(table, row);
	}
	print_table(table, json_array_size(rows),
		    count_of(hosts, "reporting") + count_of(hosts, "silent"));
}

static void print_services(const json_t *answer)
{
	static const char *const headings[] = { "SERVICE", ">CORES",	 ">LAST SEEN", "RELEASE",
						"COMMIT",  ">TRUNCATED", "PROBLEMS",   NULL };
	const json_t *rows = json_object_get(answer, "services");
	AUTO(table) struct table *table = table_new(headings);

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);

		cell_text(table, row, "service");
		cell_number(table, row, "cores", 2);
		cell_age(table, row, answer);
		cell_text(table, row, "release");
		table_add(table, "%.*s", SHORT_HASH, json_get_text(row, "commit") ?: "-");
		cell_percent(table, row, "truncated_share");
		cell_problems(table, row);
	}
	print_table(table, json_array_size(rows), count_of(answer, "service_count"));
}

/* A command in backticks stays on one line, so that it can be copied. */
static void print_wrapped(const char *text)
{
	AUTO_FREE char *safe = text_printable(text, false);
	size_t column = 0;

	for (const char *word = safe; *word; word += strspn(word, " ")) {
		const char *quote_end = *word == '`' ? strchrnul(word + 1, '`') : word;
		size_t length = (size_t)(strchrnul(quote_end, ' ') - word);

		if (column && column + 1 + length > COLUMNS) {
			putchar('\n');
			column = 0;
		}
		column += (size_t)printf("%s%.*s", column ? " " : "  ", (int)length, word);
		word += length;
	}
	putchar('\n');
}

static void print_problem(const json_t *problem)
{
	const json_t *names = json_object_get(problem, "names");
	size_t shown = MIN(json_array_size(names), NAMES_SHOWN);
	AUTO_CLEAR(buf) struct buf line = {};

	buf_add_text(&line, json_get_text(problem, "summary") ?: "");
	for (size_t i = 0; i < shown; i++)
		buf_printf(&line, "%s %s", i ? "," : ":",
			   json_string_value(json_array_get(names, i)) ?: "");
	if (count_of(problem, "count") > (long long)shown)
		buf_printf(&line, " and %lld more", count_of(problem, "count") - (long long)shown);

	AUTO_FREE char *safe = text_printable(buf_text(&line), false);
	printf("\n%s\n", safe);
	print_wrapped(json_get_text(problem, "fix") ?: "");
}

static void print_routes(const json_t *routes)
{
	size_t failing = 0;

	for (size_t i = 0; i < json_array_size(routes); i++)
		failing += json_get_text(json_array_get(routes, i), "error") != NULL;
	if (!json_is_array(routes))
		puts("Routes:    not checked; that takes --collector");
	else if (!json_array_size(routes))
		puts("Routes:    none, so no regression is announced");
	else
		printf("Routes:    %zu, of which %zu failing\n", json_array_size(routes), failing);
}

static void print_totals(const json_t *answer)
{
	const json_t *hosts = json_object_get(answer, "hosts"),
		     *stacks = json_object_get(answer, "stacks");
	AUTO_FREE char *age = age_of(answer, answer);

	printf("Hosts:     %lld reporting, %lld silent\n", count_of(hosts, "reporting"),
	       count_of(hosts, "silent"));
	printf("Services:  %lld\n", count_of(answer, "service_count"));
	printf("Last data: %s\n", age);
	if (isfinite(json_get_measure(stacks, "truncated_share")))
		printf("Stacks:    %.1f%% truncated, %.1f%% with an unnamed frame, of %lld samples\n",
		       100 * json_get_measure(stacks, "truncated_share"),
		       100 * json_get_measure(stacks, "unnamed_share"),
		       count_of(stacks, "samples"));
}

static void print(const json_t *answer)
{
	const json_t *problems = json_object_get(answer, "problems");

	print_totals(answer);
	print_routes(json_object_get(answer, "routes"));
	print_hosts(answer);
	print_services(answer);
	for (size_t i = 0; i < json_array_size(problems); i++)
		print_problem(json_array_get(problems, i));
	if (!json_array_size(problems))
		puts("\nNothing needs attention.");
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	return ask(&(struct asking){ &status_question, &usage, print }, argc, argv, line, error);
}

COMMAND("status", GROUP_UPKEEP, "show who reports, and what lacks symbols or a commit", run);
