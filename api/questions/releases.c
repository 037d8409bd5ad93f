/* Releases, and their ties to commits and binaries. */
#include <string.h>

#include "api/questions.h"
#include "collector/ingest.h"
#include "detector/source/repo.h"
#include "profile/symbols/build_id.h"
#include "store/catalog.h"

struct values {
	const char *service, *release, *repo, *commit;
	struct string_list build_ids;
	bool replace;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting list_settings[] = {
	{ "service", parse_text, FIELD(service), NULL, "only this service", "NAME" },
	{},
};

static const struct setting add_settings[] = {
	{ "service", parse_text, FIELD(service), NULL, "the service, as its samples name it",
	  "NAME", .required = true },
	{ "release", parse_text, FIELD(release), NULL, "the release, as its samples name it",
	  "NAME", .required = true },
	{ "repo", parse_text, FIELD(repo), NULL, "a git work tree, bare repository or URL",
	  "PATH" },
	{ "commit", parse_text, FIELD(commit), NULL,
	  "what it was built from: a hash, tag or branch", "REV" },
	{ "build-id", parse_list, FIELD(build_ids), NULL,
	  "the build id of one of its programs; may be repeated", "HEX" },
	{ "replace", parse_flag, FIELD(replace), NULL, "correct the commit of a known release" },
	{},
};

static json_t *release_to_json(const struct release *release)
{
	return json_pack("{so so so so so so}", "service", json_text(release->service), "release",
			 json_text(release->name), "commit", json_text(release->commit), "repo",
			 json_text(release->repo), "first_seen",
			 json_time_or_null(release->first_seen), "last_seen",
			 json_time_or_null(release->last_seen));
}

static int list_releases(const void *context, struct store *store, struct answer *answer,
			 struct error *error)
{
	const struct values *values = context;
	AUTO_CLEAR(release_list) struct release_list releases = {};
	int err = store_list_releases(store, values->service, &releases, error);

	if (err)
		return err;
	answer->json = json_array();
	LIST_EACH(release, &releases)
		json_array_append_new(answer->json, release_to_json(release));
	if (!releases.count)
		answer_note(answer, "no releases are known%s%s",
			    values->service ? " of the service " : "", values->service ?: "");
	return 0;
}

const struct question releases_question = {
	.name = "releases",
	.answer = list_releases,
	.values_size = sizeof(struct values),
	.tables = { { list_settings } },
};

static int check_values(const struct values *values, struct error *error)
{
	int err = ingest_check_label("service", values->service, error);

	if (!err)
		err = ingest_check_label("release", values->release, error);
	if (err)
		return err;
	LIST_EACH(id, &values->build_ids)
		if (!build_id_is_valid(*id))
			return error_set(error, -EINVAL,
					 "'%.100s' is not a build id in lower-case hexadecimal",
					 *id);
	if (values->commit && !values->repo)
		return error_set(error, -EINVAL,
				 "--commit needs --repo, the repository that has it");
	if (!values->repo && !values->build_ids.count)
		return error_set(error, -EINVAL,
				 "give --repo and --commit, or --binary, or all three");
	return 0;
}

static int resolve_commit(const struct values *values, struct repo *repo, const char *known,
			  char commit[COMMIT_TEXT_SIZE], struct error *error)
{
	/* A program may state its own commit, which leaves only the repository to give. */
	if (!values->commit && !known)
		return error_set(
			error, -EINVAL,
			"--commit REV is required: the hash, tag or branch that was built");

	int err = repo_resolve(repo, values->commit ?: known, commit, error);
	if (err || !known || !strncmp(known, commit, strlen(known)) || values->replace)
		return err;
	return error_set(error, -EEXIST,
			 "release %s of %s is already commit %.12s, not %.12s; give a new build a "
			 "new release name, or correct a mistake with --replace",
			 values->release, values->service, known, commit);
}

static json_t *addition_to_json(struct release release, const struct registration *registration,
				const struct string_list *ids)
{
	json_t *build_ids = json_array();

	release.repo = registration->repo ?: release.repo;
	release.commit = registration->commit ?: release.commit;
	LIST_EACH(id, ids)
		json_array_append_new(build_ids, json_text(*id));

	json_t *json = release_to_json(&release);
	json_object_set_new(json, "build_ids", build_ids);
	return json;
}

static int register_release(const struct values *values, const struct release *known,
			    struct store *store, struct answer *answer, struct error *error)
{
	struct registration registration = { values->service, values->release,
					     .build_ids = values->build_ids.items,
					     .build_id_count = values->build_ids.count };
	AUTO(repo) struct repo *repo = NULL;
	char commit[COMMIT_TEXT_SIZE];
	int err;

	if (values->repo) {
		err = repo_open(values->repo, store_cache_dir(store), &repo, error);
		if (!err)
			err = resolve_commit(values, repo, known->commit, commit, error);
		if (err)
			return err;
		registration.repo = repo_location(repo);
		registration.commit = commit;
	}
	err = store_register_release(store, &registration, error);
	if (!err)
		answer->json = addition_to_json(*known, &registration, &values->build_ids);
	return err;
}

static int add_release(const void *context, struct store *store, struct answer *answer,
		       struct error *error)
{
	const struct values *values = context;
	AUTO_CLEAR(release_list) struct release_list releases = {};
	struct release known = { values->service, values->release };
	int err = check_values(values, error);

	if (!err)
		err = store_list_releases(store, values->service, &releases, error);
	if (err)
		return err;
	LIST_EACH(release, &releases)
		if (!strcmp(release->name, values->release))
			known = *release;
	return register_release(values, &known, store, answer, error);
}

const struct question add_release_question = {
	.name = "releases",
	.answer = add_release,
	.values_size = sizeof(struct values),
	.tables = { { add_settings } },
	.writes = true,
};
