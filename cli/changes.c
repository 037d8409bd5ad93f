#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/repo_options.h"
#include "cli/table.h"
#include "detector/source/touches.h"

/* The text form names this many commits or identifiers in a cell, and counts the rest. */
#define LISTED_COMMITS 3
#define LISTED_NAMES 5

struct options {
	struct repo_options repo;
	uint64_t context;
	bool diff, json;
};

#define FIELD(name) offsetof(struct options, name)

static const struct setting settings[] = {
	{ "diff", parse_flag, FIELD(diff), NULL, "also print each function's diff" },
	{ "context", parse_count, FIELD(context), "7", "lines of context in a diff" },
	{ "json", parse_flag, FIELD(json), NULL, "print JSON, with whole texts and diffs" },
	{},
};

static const struct usage usage = {
	"stackshift changes [--repo PATH] OLD NEW [OPTION...]",
	"Lists the functions that differ between two revisions, with the commits that touched\n"
	"them, and then the changes outside any function. Comments, layout and moving a function\n"
	"are no change. Reads C, C++, Rust, Go, Python, Java, JavaScript and TypeScript.\n",
	"  stackshift changes v1.4.0 v1.5.0\n"
	"  stackshift changes --repo ~/src/shop HEAD~1 HEAD --diff\n"
	"  stackshift changes --repo https://git.example.com/shop.git v1.4.0 main --json\n",
};

struct report {
	char old[COMMIT_TEXT_SIZE], new[COMMIT_TEXT_SIZE];
	struct change_set set;
	struct commit_list commits;
	struct touches touches;
	unsigned context_lines;
};

static void report_clear(struct report *report)
{
	change_set_clear(&report->set);
	commit_list_clear(&report->commits);
	touches_clear(&report->touches);
}

static const char *kind_of(const struct function_change *change)
{
	if (!change->before.name || !change->after.name)
		return change->after.name ? "added" : "removed";
	return change->is_renamed ? "renamed" : "modified";
}

/* There are none where the history is missing. */
static struct touch_list touches_at(const struct touch_list *lists, size_t at)
{
	return lists ? lists[at] : (struct touch_list){};
}

static json_t *lines_json(const struct function_version *version)
{
	return version->name ? json_pack("[II]", (json_int_t)version->first_line,
					 (json_int_t)version->last_line) :
			       json_null();
}

static json_t *commits_json(const struct report *report, struct touch_list touches)
{
	json_t *commits = json_array();

	LIST_EACH(position, &touches)
		json_array_append_new(commits, json_text(report->commits.items[*position].hash));
	return commits;
}

static json_t *function_json(const struct report *report, size_t at)
{
	const struct function_change *change = &report->set.functions.items[at];
	const struct function_version *subject = function_change_subject(change);
	struct touch_list touches = touches_at(report->touches.functions, at);
	AUTO_CLEAR(buf) struct buf diff = {};
	json_t *object = json_object();

	function_change_diff(change, report->context_lines, &diff);
	json_object_set_new(object, "function", json_text(subject->name));
	json_object_set_new(object, "parameters", json_text(subject->parameters));
	json_object_set_new(object, "path", json_text(subject->path));
	json_object_set_new(object, "language", json_text(change->language));
	json_object_set_new(object, "kind", json_text(kind_of(change)));
	json_object_set_new(object, "edited", json_boolean(change->is_edited));
	json_object_set_new(object, "previous_function", json_text(change->before.name));
	json_object_set_new(object, "previous_path", json_text(change->before.path));
	json_object_set_new(object, "span_before", lines_json(&change->before));
	json_object_set_new(object, "span_after", lines_json(&change->after));
	json_object_set_new(object, "lines_added", json_integer(change->lines_added));
	json_object_set_new(object, "lines_removed", json_integer(change->lines_removed));
	json_object_set_new(object, "commits", commits_json(report, touches));
	json_object_set_new(object, "source_before", json_text(change->before.text));
	json_object_set_new(object, "source_after", json_text(change->after.text));
	json_object_set_new(object, "diff", json_text(buf_text(&diff)));
	return object;
}

static json_t *names_json(const char *const *names, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_text(names[i]));
	return array;
}

static json_t *outside_json(const struct report *report, size_t at)
{
	const struct outside_change *change = &report->set.outside.items[at];
	struct touch_list touches = touches_at(report->touches.outside, at);
	json_t *object = json_object();

	json_object_set_new(object, "path", json_text(change->path));
	json_object_set_new(object, "source", json_boolean(change->is_source));
	json_object_set_new(object, "names", names_json(change->names, change->name_count));
	json_object_set_new(object, "defines", names_json(change->defines, change->define_count));
	json_object_set_new(object, "commits", commits_json(report, touches));
	return object;
}

static void print_json(const struct report *report)
{
	json_t *functions = json_array(), *outside = json_array();
	AUTO(json) json_t *all = json_object();

	for (size_t i = 0; i < report->set.functions.count; i++)
		json_array_append_new(functions, function_json(report, i));
	for (size_t i = 0; i < report->set.outside.count; i++)
		json_array_append_new(outside, outside_json(report, i));
	json_object_set_new(all, "old", json_text(report->old));
	json_object_set_new(all, "new", json_text(report->new));
	json_object_set_new(all, "functions", functions);
	json_object_set_new(all, "outside", outside);
	command_print_json(all);
}

static void add_commits_cell(struct table *table, const struct report *report,
			     struct touch_list touches)
{
	AUTO_CLEAR(buf) struct buf cell = {};

	for (size_t i = 0; i < MIN(touches.count, LISTED_COMMITS); i++)
		buf_printf(&cell, "%s%.10s", i ? " " : "",
			   report->commits.items[touches.items[i]].hash);
	if (touches.count > LISTED_COMMITS)
		buf_printf(&cell, " and %zu more", touches.count - LISTED_COMMITS);
	table_add(table, "%s", cell.size ? buf_text(&cell) : "-");
}

static void print_functions(const struct report *report)
{
	AUTO(table)
	struct table *table = table_new(
		(const char *[]){ "CHANGE", "FUNCTION", "PLACE", ">LINES", "COMMITS", NULL });

	for (size_t i = 0; i < report->set.functions.count; i++) {
		const struct function_change *change = &report->set.functions.items[i];
		const struct function_version *subject = function_change_subject(change);

		table_add(table, "%s", kind_of(change));
		if (change->is_renamed)
			table_add(table, "%s (was %s)", subject->name, change->before.name);
		else
			table_add(table, "%s", subject->name);
		table_add(table, "%s:%" PRIu32, subject->path, subject->first_line);
		table_add(table, "+%" PRIu32 " -%" PRIu32, change->lines_added,
			  change->lines_removed);
		add_commits_cell(table, report, touches_at(report->touches.functions, i));
	}
	table_print(table);
}

static void print_outside(const struct report *report)
{
	AUTO(table)
	struct table *table =
		table_new((const char *[]){ "OUTSIDE ANY FUNCTION", "COMMITS", "NAMES", NULL });

	for (size_t i = 0; i < report->set.outside.count; i++) {
		const struct outside_change *change = &report->set.outside.items[i];
		AUTO_CLEAR(buf) struct buf names = {};

		for (size_t n = 0; n < MIN(change->name_count, LISTED_NAMES); n++)
			buf_printf(&names, "%s%s", n ? " " : "", change->names[n]);
		if (change->name_count > LISTED_NAMES)
			buf_printf(&names, " and %zu more", change->name_count - LISTED_NAMES);
		table_add(table, "%s", change->path);
		add_commits_cell(table, report, touches_at(report->touches.outside, i));
		table_add(table, "%s", names.size ? buf_text(&names) : "-");
	}
	putchar('\n');
	table_print(table);
}

static void print_diff(const struct function_change *change, unsigned context_lines)
{
	AUTO_CLEAR(buf) struct buf diff = {};

	function_change_diff(change, context_lines, &diff);
	AUTO_FREE char *decoded = text_decode(diff.data, diff.size);
	AUTO_FREE char *printable = text_printable(decoded, true);
	printf("\n%s", printable);
}

static void print_text(const struct report *report, bool with_diffs)
{
	if (report->set.functions.count)
		print_functions(report);
	else
		puts("No function changed.");
	if (report->set.outside.count)
		print_outside(report);
	for (size_t i = 0; with_diffs && i < report->set.functions.count; i++)
		print_diff(&report->set.functions.items[i], report->context_lines);
}

/* A shallow clone may hold both ends and not the way between; the changes are still right. */
static int make_report(struct repo *repo, const char *const revisions[2], struct report *report,
		       struct error *error)
{
	char *old = report->old, *new = report->new;

	int err = repo_resolve(repo, revisions[0], old, error);
	err = err ?: repo_resolve(repo, revisions[1], new, error);
	err = err ?: changes_between(repo, old, new, &report->set, error);
	if (err)
		return err;
	err = repo_commits(repo, old, new, &report->commits, error);
	err = err ?: touches_find(repo, &report->set, &report->commits, &report->touches, error);
	if (err != -ENOENT)
		return err;
	log_warn("the commits are not listed: %s", error->text);
	return 0;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	AUTO_CLEAR(report) struct report report = {};
	struct options options = {};
	const struct setting_group groups[] = { { repo_settings, &options.repo },
						{ settings, &options },
						{} };
	AUTO(repo) struct repo *repo = NULL;

	int err = command_parse(&usage, groups, 2, 2, argc, argv, line, error);
	err = err ?: repo_options_open(&options.repo, &repo, error);
	err = err ?: make_report(repo, line->arguments.items, &report, error);
	if (err)
		return err;
	report.context_lines = (unsigned)MIN(options.context, UINT32_MAX);
	if (options.json)
		print_json(&report);
	else
		print_text(&report, options.diff);
	return EXIT_OK;
}

COMMAND("changes", GROUP_ASKING, "list the functions that differ between two revisions", run);
