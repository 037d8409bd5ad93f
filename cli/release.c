#include <string.h>
#include <unistd.h>

#include "cli/ask.h"
#include "cli/cells.h"
#include "cli/data_options.h"
#include "cli/target.h"
#include "collector/binaries.h"
#include "detector/source/remote.h"
#include "detector/source/repo.h"

#define SHORT_HASH 12

struct options {
	struct string_list binaries;
	struct symbol_options symbols;
	bool json;
};

#define FIELD(name) offsetof(struct options, name)
static const struct setting add_settings[] = {
	{ "binary", parse_list, FIELD(binaries), NULL,
	  "one of its programs, libraries or debug files; may be repeated", "FILE" },
	{ "json", parse_flag, FIELD(json), NULL, "print the release as JSON" },
	{},
};

static const struct usage add_usage = {
	"stackshift release add --data DIR --service S --release R --repo PATH --commit REV",
	"Ties a release to the commit that it was built from, so that a regression in it can be\n"
	"traced to source. Run it before or after the release's samples arrive; again is harmless.\n"
	"--binary supplies symbols for stripped programs, and can stand without --repo and --commit.\n",
	"  stackshift release add --data data --service shop --release 1.4 --repo . --commit HEAD\n"
	"  stackshift release add --data data --service shop --release 1.4 --binary shop.debug\n",
};

static const struct usage list_usage = {
	"stackshift release list --data DIR [--service S]",
	"Lists the releases that are known from samples or from `release add`, with their commits.\n",
	"  stackshift release list --data data --service shop\n",
};

static const struct usage usage = {
	"stackshift release (add | list) [OPTION...]",
	"Ties releases to their commits and binaries, and lists them. `stackshift release add --help`\n"
	"and `stackshift release list --help` have the options.\n",
	"  stackshift release add --data data --service shop --release 1.4 --repo . --commit HEAD\n"
	"  stackshift release list --data data --service shop\n",
	(const struct usage_command[]){ { "add", "tie a release to its commit and binaries" },
					{ "list", "list the releases with their commits" },
					{} },
};

static int add_binaries(struct target *target, const struct options *options,
			struct parameters *parameters, struct error *error)
{
	AUTO(binaries) struct binaries *binaries = binaries_new(&options->symbols);

	LIST_EACH(path, &options->binaries) {
		char id[BUILD_ID_TEXT_SIZE];
		int err = target_open(target, error);

		if (!err && target->client)
			err = client_put_binary(target->client, *path, id, error);
		else if (!err)
			err = binaries_add_file(binaries, target->store, *path, id, error);
		if (err)
			return err;
		parameters_add(parameters, "build-id", id);
	}
	return 0;
}

/* "." and HEAD mean something else to a collector, so a repository on this machine is read here. */
static int resolve_here(struct parameters *parameters, struct error *error)
{
	const char *location = parameters_get(parameters, "repo");
	const char *revision = parameters_get(parameters, "commit");
	AUTO(repo) struct repo *repo = NULL;
	char commit[COMMIT_TEXT_SIZE];

	if (!location || remote_is_url(location) || access(location, F_OK))
		return 0;

	int err = repo_open(location, NULL, &repo, error);
	if (!err && revision)
		err = repo_resolve(repo, revision, commit, error);
	if (err)
		return err;
	parameters_add(parameters, "repo", repo_location(repo));
	parameters_add(parameters, "commit", revision ? commit : NULL);
	return 0;
}

static void print_addition(const json_t *release)
{
	const char *name = json_get_text(release, "release") ?: "-";
	const char *service = json_get_text(release, "service") ?: "-";
	const json_t *build_ids = json_object_get(release, "build_ids");

	if (json_get_text(release, "commit"))
		printf("Release %s of %s is commit %.*s.\n", name, service, SHORT_HASH,
		       json_get_text(release, "commit"));
	for (size_t i = 0; i < json_array_size(build_ids); i++)
		printf("Release %s of %s has the binary with build id %s.\n", name, service,
		       json_string_value(json_array_get(build_ids, i)) ?: "-");
}

static int run_add(int argc, char **argv, struct command_line *line, struct error *error)
{
	const struct question *question = &add_release_question;
	AUTO_CLEAR(target) struct target target = { .store_options.create = true };
	AUTO_FREE void *values = xcalloc(1, question->values_size);
	AUTO_CLEAR(parameters) struct parameters parameters = {};
	AUTO_CLEAR(answer) struct answer answer = {};
	struct options options = {};
	const struct setting_group groups[] = { { question->tables[0].table, values },
						{ add_settings, &options },
						TARGET_GROUPS(&target),
						{ symbol_settings, &options.symbols },
						{ layout_settings, &target.store_options },
						{} };

	int err = command_parse(&add_usage, groups, 0, 0, argc, argv, line, error);
	if (err)
		return err;
	parameters_add_given(&parameters, line, question->tables[0].table);
	if (target.collector)
		err = resolve_here(&parameters, error);
	if (!err)
		err = add_binaries(&target, &options, &parameters, error);
	if (!err)
		err = target_ask(&target, question, &parameters, &answer, error);
	if (!err)
		(options.json ? command_print_json : print_addition)(answer.json);
	return err;
}

static void add_cells(struct table *table, const json_t *release)
{
	cell_text(table, release, "service");
	cell_text(table, release, "release");
	table_add(table, "%.*s", SHORT_HASH, json_get_text(release, "commit") ?: "-");
	cell_text(table, release, "first_seen");
	cell_text(table, release, "last_seen");
	cell_text(table, release, "repo");
}

static void print_releases(const json_t *releases)
{
	static const char *const headings[] = { "SERVICE",   "RELEASE",	   "COMMIT", "FIRST SEEN",
						"LAST SEEN", "REPOSITORY", NULL };

	print_rows(releases, headings, add_cells);
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	const char *action = argc > 1 ? argv[1] : "";

	if (!strcmp(action, "add"))
		return run_add(argc - 1, argv + 1, line, error);
	if (!strcmp(action, "list"))
		return ask(&(struct asking){ &releases_question, &list_usage, print_releases },
			   argc - 1, argv + 1, line, error);

	int err = *action == '-' ? settings_parse(&usage, (struct setting_group[]){ {} }, argc,
						  argv, line, NULL) :
				   0;
	if (err == SETTINGS_HELP_SHOWN)
		return EXIT_OK;
	return error_set(error, -EINVAL,
			 "write `stackshift release add` or `stackshift release list`");
}

COMMAND("release", GROUP_DATA_IN, "tie a release to its commit and binaries, or list releases",
	run);
