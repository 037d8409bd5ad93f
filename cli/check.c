#include <inttypes.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/data_options.h"
#include "cli/table.h"
#include "store/upkeep.h"

/* A bad disk damages thousands of parts; the first ones tell the story. */
#define MAX_LISTED_PROBLEMS 100

static const struct setting settings[] = {
	{ "json", parse_flag, 0, NULL, "print the outcome as JSON" },
	{},
};

static const struct usage usage = {
	"stackshift check --data DIR | --store URL [--json]",
	"Reads a whole store, also while it is in use, and says what it holds. Verifies the\n"
	"file's structure, every checksum, and that sums and stacks agree. Exits 2 if any do not.\n",
	"  stackshift check --data /var/lib/stackshift\n",
};

struct problems {
	json_t *listed;
	size_t count;
};

static void add_problem(void *context, const char *text)
{
	struct problems *problems = context;

	if (problems->count++ >= MAX_LISTED_PROBLEMS)
		return;
	json_array_append_new(problems->listed, json_text(text));
	log_warn("%s", text);
}

static json_t *inventory_to_json(const struct store_inventory *inventory, uint64_t used_bytes)
{
	uint64_t counted = 0;
	const struct {
		const char *name;
		uint64_t bytes;
	} kinds[] = {
		{ "step_sums", inventory->bytes.step_sums },
		{ "grain_sums", inventory->bytes.grain_sums },
		{ "host_sums", inventory->bytes.host_sums },
		{ "step_stacks", inventory->bytes.step_stacks },
		{ "stacks", inventory->bytes.stacks },
		{ "pending", inventory->bytes.pending },
		{ "symbols", inventory->bytes.symbols },
	};
	json_t *bytes = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		json_object_set_new(bytes, kinds[i].name, json_integer((json_int_t)kinds[i].bytes));
		counted += kinds[i].bytes;
	}
	json_object_set_new(bytes, "other",
			    json_integer((json_int_t)(used_bytes - MIN(counted, used_bytes))));
	return json_pack("{sI sI sI sI sI sf so}", "services", (json_int_t)inventory->services,
			 "functions", (json_int_t)inventory->functions, "records",
			 (json_int_t)inventory->records, "samples", (json_int_t)inventory->samples,
			 "step_points", (json_int_t)inventory->step_points, "cpu_seconds",
			 inventory->cpu_s, "bytes", bytes);
}

static void print_inventory(const struct store_inventory *inventory, json_t *bytes)
{
	AUTO(table) struct table *table = table_new((const char *[]){ "KEPT", ">MB", NULL });
	const char *kind;
	json_t *size;

	printf("services: %" PRIu64 ", functions: %" PRIu64 ", samples: %" PRIu64 "\n\n",
	       inventory->services, inventory->functions, inventory->samples);
	json_object_foreach(bytes, kind, size)
	{
		table_add(table, "%s", kind);
		table_add(table, "%.2f", json_number_value(size) / 1e6);
	}
	table_print(table);
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct store_options options = {};
	bool as_json = false;
	const struct setting_group groups[] = { { data_settings, &options },
						{ settings, &as_json },
						{} };
	AUTO(store) struct store *store = NULL;
	AUTO(json) json_t *listed = json_array();
	struct problems problems = { listed };
	struct store_inventory inventory;
	struct store_usage size = {};

	int err = command_parse(&usage, groups, 0, 0, argc, argv, line, error);
	if (!err)
		err = data_options_check(&options, error) ?: store_open(&options, &store, error);
	if (!err)
		err = store_check(store, &(struct check_visitor){ add_problem, &problems },
				  &inventory, error);
	if (!err && !problems.count)
		err = store_usage(store, &size, error);
	if (err)
		return err;

	AUTO(json) json_t *outcome = inventory_to_json(&inventory, size.used_bytes);
	json_object_set(outcome, "problems", listed);
	if (as_json)
		command_print_json(outcome);
	else if (!problems.count)
		print_inventory(&inventory, json_object_get(outcome, "bytes"));
	if (problems.count)
		return error_set(error, -EUCLEAN, "%s is damaged in %zu place%s; restore a backup",
				 store_name(&options), problems.count,
				 problems.count == 1 ? "" : "s");
	log_info("%s is sound", store_name(&options));
	return EXIT_OK;
}

COMMAND("check", GROUP_UPKEEP, "verify a store and show what takes its space", run);
