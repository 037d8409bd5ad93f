#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/table.h"
#include "profile/symbols/worker.h"
#include "schema/limits.h"

struct options {
	bool offsets, json;
};

static const struct setting settings[] = {
	{ "offsets", parse_flag, offsetof(struct options, offsets), NULL,
	  "the numbers are offsets in the file, as in a profile" },
	{ "json", parse_flag, offsetof(struct options, json), NULL, "print JSON" },
	{}
};

static const struct usage usage = {
	"stackshift symbols [OPTION...] FILE [ADDRESS...]",
	"Shows a binary's build id and how well its functions can be named. With hexadecimal\n"
	"addresses, or - to read them from standard input, shows the functions that run there,\n"
	"the outermost first.\n",
	"  stackshift symbols ./server\n"
	"  stackshift symbols --offsets /usr/lib/x86_64-linux-gnu/libz.so.1 3a40\n",
};

static const char *const levels[] = {
	[TABLE_EMPTY] = "none", [TABLE_EXPORTS] = "exports", [TABLE_SYMBOLS] = "symbols",
	[TABLE_GO] = "go",	[TABLE_SOURCE] = "dwarf",
};

struct addresses {
	uint64_t *items;
	size_t count, capacity;
};

static void addresses_clear(struct addresses *addresses)
{
	free(addresses->items);
}

static int add_addresses(const char *text, struct addresses *out, struct error *error)
{
	static const char separators[] = " \t\n,;\"";

	for (char *end; *(text += strspn(text, separators)); text = end) {
		size_t length = strcspn(text, separators);

		errno = 0;
		*LIST_ADD(out) = strtoull(text, &end, 16);
		if (errno || end != text + length || *text == '-')
			return error_set(error, -EINVAL, "'%.*s' is not a hexadecimal address",
					 (int)MIN(length, 40), text);
	}
	return 0;
}

static int read_addresses(const char *argument, struct addresses *out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf input = {};

	if (strcmp(argument, "-") != 0)
		return add_addresses(argument, out, error);

	int err = file_read(argument, LIMIT_TABLE_BYTES, &input, error);
	AUTO_FREE char *text = text_decode(input.data, input.size);
	return err ?: add_addresses(text, out, error);
}

static void print_summary(const struct address_table *table, const char *build_id, bool as_json)
{
	AUTO(json)
	json_t *summary = json_pack("{ss ss sI sI}", "build_id", build_id, "names",
				    levels[table->level], "functions",
				    (json_int_t)table->functions.count, "memory_bytes",
				    (json_int_t)address_table_memory(table));

	if (as_json)
		command_print_json(summary);
	else
		printf("build id   %s\nnames      %s\nfunctions  %zu\nmemory     %zu bytes\n",
		       build_id, levels[table->level], table->functions.count,
		       address_table_memory(table));
}

static void add_frames(const struct address_table *table, uint32_t number, json_t *frames)
{
	if (!number)
		return;

	const struct table_scope *scope = address_table_scope(table, number);
	const struct table_function *function = &table->functions.items[scope->function];

	add_frames(table, scope->parent, frames);
	json_array_append_new(
		frames,
		json_pack("{so so so sI}", "function",
			  json_text(address_table_text(table, function->name)), "variant",
			  json_text_or_null(address_table_text(table, function->variant)), "file",
			  json_text_or_null(address_table_text(table, function->file)), "line",
			  (json_int_t)function->line));
}

static void add_rows(struct table *rows, const char *address, const json_t *frames)
{
	for (size_t i = 0; i < MAX(json_array_size(frames), 1); i++) {
		const json_t *frame = json_array_get(frames, i);
		const char *file = json_get_text(frame, "file") ?: "";
		json_int_t line = json_integer_value(json_object_get(frame, "line"));

		table_add(rows, "%s", i ? "" : address);
		table_add(rows, "%s", json_get_text(frame, "function") ?: "-");
		table_add(rows, "%s", json_get_text(frame, "variant") ?: "");
		table_add(rows, line ? "%s:%lld" : "%s", file, line);
	}
}

static void print_places(const struct address_table *table, const struct addresses *addresses,
			 const struct options *options)
{
	static const char *const headings[] = { "ADDRESS", "FUNCTION", "VARIANT", "SOURCE", NULL };
	AUTO(table) struct table *rows = table_new(headings);
	AUTO(json) json_t *places = json_array();

	LIST_EACH(address, addresses) {
		AUTO_FREE char *text = xasprintf("0x%" PRIx64, *address);
		AUTO(json) json_t *frames = json_array();

		add_frames(table,
			   options->offsets ? address_table_find(table, *address) :
					      address_table_find_linked(table, *address),
			   frames);
		if (options->json)
			json_array_append_new(places, json_pack("{ss sO}", "address", text,
								"frames", frames));
		else
			add_rows(rows, text, frames);
	}
	if (options->json)
		command_print_json(places);
	else
		table_print(rows);
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	AUTO(address_table) struct address_table *table = NULL;
	AUTO_CLEAR(addresses) struct addresses addresses = {};
	struct symbol_options symbol_options = {};
	struct options options = {};
	const struct setting_group groups[] = { { settings, &options },
						{ symbol_settings, &symbol_options },
						{} };
	char build_id[BUILD_ID_TEXT_SIZE];
	int err = command_parse(&usage, groups, 1, ANY_NUMBER, argc, argv, line, error);

	for (size_t i = 1; !err && i < line->arguments.count; i++)
		err = read_addresses(line->arguments.items[i], &addresses, error);
	if (err)
		return err;

	struct worker_job job = { .path = line->arguments.items[0] };
	err = worker_read_path(&symbol_options, job, build_id, &table, error);
	if (err)
		return err;
	if (line->arguments.count > 1)
		print_places(table, &addresses, &options);
	else
		print_summary(table, build_id, options.json);
	return EXIT_OK;
}

COMMAND("symbols", GROUP_ASKING, "show how a binary's functions are named", run);
