#include "detector/source/uses.h"

#include <ctype.h>

#include "base/text.h"
#include "detector/source/join.h"
#include "detector/source/limits.h"
#include "detector/source/tree_files.h"

struct found {
	char *path;
	struct idmap tokens;
	struct idmap calls; /* by join_key */
};

/* The definitions that join best to one sampled function at one commit. */
struct lookup {
	uint64_t key;
	int score;
	bool is_given_up;
	LIST(struct found) found;
};

struct search {
	const struct function *sampled;
	const char *word; /* which a file that defines the function must hold */
	struct tree_files files;
	struct lookup *lookup;
	size_t parsed_bytes;
	int err;
	struct error *error;
};

static void forget_found(struct lookup *lookup)
{
	LIST_EACH(found, &lookup->found) {
		free(found->path);
		idmap_clear(&found->tokens);
		idmap_clear(&found->calls);
	}
	lookup->found.count = 0;
}

void lookup_free(struct lookup *lookup)
{
	forget_found(lookup);
	free(lookup->found.items);
	free(lookup);
}

DEFINE_AUTO(lookup, struct lookup, lookup_free)

static void consider(struct search *search, const struct function_version *version,
		     const struct definition *definition)
{
	struct lookup *lookup = search->lookup;
	int score = join_score(search->sampled, version);

	if (!score || score < lookup->score)
		return;
	if (score > lookup->score)
		forget_found(lookup);
	lookup->score = score;

	struct found *found = LIST_ADD(&lookup->found);
	found->path = xstrdup(version->path);
	LIST_EACH(token, &definition->tokens)
		idmap_add(&found->tokens, hash_bytes(token, sizeof(*token), 0), 0);
	LIST_EACH(call, &definition->calls)
		idmap_add(&found->calls, join_key(call->name), 0);
}

static void search_piece(struct search *search, const char *path, struct source_file *file,
			 struct file_piece *piece)
{
	const struct outline *outline = source_file_outline(file, piece);
	AUTO_CLEAR(buf) struct buf qualifier = {};

	search->parsed_bytes += span_size(piece->span);
	if (!outline)
		return;
	source_file_qualifier(file, &search->files.manifests, path, &qualifier);
	LIST_EACH(definition, &outline->definitions) {
		AUTO_FREE char *name = xasprintf("%s%s", buf_text(&qualifier), definition->name);
		const struct function_version version = {
			.name = name,
			.parameters = definition->parameters,
			.path = path,
			.first_line = piece->first_line + definition->first_line,
			.last_line = piece->first_line + definition->last_line,
		};

		consider(search, &version, definition);
	}
}

/* JavaScript may have been compiled from a file with another extension. */
static bool may_define(const char *file_name, const char *sampled_file)
{
	const char *wanted = basename(sampled_file);

	if (language_of_path(wanted) == &language_javascript)
		return !strncmp(wanted, file_name, (size_t)(strrchr(wanted, '.') + 1 - wanted));
	return !*sampled_file || !strcmp(wanted, file_name);
}

static int visit_entry(const char *folder, const git_tree_entry *entry, void *context)
{
	struct search *search = context;
	const char *file_name = git_tree_entry_name(entry);
	AUTO(source_file) struct source_file *file = NULL;

	if (!may_define(file_name, search->sampled->file))
		return 0;

	AUTO_FREE char *path = xasprintf("%s%s", folder, file_name);
	const git_diff_file blob = { *git_tree_entry_id(entry), path,
				     .mode = git_tree_entry_filemode(entry) };
	search->err = tree_files_read(&search->files, &blob, search->word, &file, search->error);
	for (size_t i = 0; file && i < file->pieces.count; i++) {
		struct file_piece *piece = &file->pieces.items[i];

		if (memmem(file->text + piece->span.start, span_size(piece->span), search->word,
			   strlen(search->word)))
			search_piece(search, path, file, piece);
	}
	return search->err || search->parsed_bytes > LIMIT_SOURCE_SEARCH_BYTES ? GIT_EUSER : 0;
}

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

static char *last_word(const char *name)
{
	const char *end = strchr(name, 0), *start;

	while (end > name && !is_word_byte(end[-1]))
		end--;
	for (start = end; start > name && is_word_byte(start[-1]);)
		start--;
	return xstrndup(start, (size_t)(end - start));
}

static int search_commit(struct repo *repo, const git_commit *commit,
			 const struct function *sampled, struct lookup *lookup, struct error *error)
{
	AUTO_FREE char *word = last_word(sampled->name);
	AUTO(git_tree) git_tree *tree = NULL;

	int code = git_commit_tree(&tree, commit);
	if (code)
		return repo_fail(repo, code, error);

	struct search search = { sampled, word, tree_files_of(repo, tree), lookup, .error = error };
	code = git_tree_walk(tree, GIT_TREEWALK_PRE, visit_entry, &search);
	tree_files_clear(&search.files);
	if (code != GIT_EUSER)
		return code ? repo_fail(repo, code, error) : 0;
	/* The best of half a search may be a namesake. */
	forget_found(lookup);
	lookup->is_given_up = true;
	return search.err;
}

static int look_up(struct repo *repo, const char *revision, const struct function *sampled,
		   struct error *error)
{
	AUTO(git_commit) git_commit *commit = NULL;

	int err = repo_find_commit(repo, revision, &commit, error);
	if (err)
		return err;

	uint64_t key = hash_text(sampled->file, function_id(sampled->name, sampled->variant));
	key = hash_bytes(git_commit_id(commit), sizeof(git_oid), key + sampled->line);
	if (repo->lookup && repo->lookup->key == key)
		return 0;

	AUTO(lookup) struct lookup *lookup = xcalloc(1, sizeof(*lookup));
	lookup->key = key;
	err = search_commit(repo, commit, sampled, lookup, error);
	if (err)
		return err;
	if (repo->lookup)
		lookup_free(repo->lookup);
	repo->lookup = MOVE(lookup);
	return 0;
}

/* What a .c file defines is taken to be its own, as nearly all of it is. */
static bool is_visible(const char *defined_in, const char *used_in)
{
	const char *extension = strrchr(defined_in, '.') + 1;

	if (span_is_one_of(extension, (struct span){ 0, strlen(extension) }, "c cc cpp cxx"))
		return !strcmp(defined_in, used_in);
	return language_family(language_of_path(defined_in)) ==
	       language_family(language_of_path(used_in));
}

static const char *find_mention(const struct found *found, const struct outside_change *change)
{
	for (size_t i = 0; i < change->define_count; i++) {
		uint32_t token = outline_token(change->defines[i]);

		if (idmap_get(&found->tokens, hash_bytes(&token, sizeof(token), 0)) != IDMAP_NONE)
			return change->defines[i];
	}
	return NULL;
}

int source_function_uses(struct repo *repo, const char *commit, const struct function *sampled,
			 const struct outside_change *change, const char **name,
			 struct error *error)
{
	*name = NULL;
	if (!change->define_count)
		return 0;

	int err = look_up(repo, commit, sampled, error);
	if (err)
		return err;
	LIST_EACH(found, &repo->lookup->found)
		if (!*name && is_visible(change->path, found->path))
			*name = find_mention(found, change);
	return 0;
}

bool source_function_calls(struct repo *repo, const char *commit, const struct function *sampled,
			   const struct function_version *callee)
{
	if (look_up(repo, commit, sampled, NULL))
		return false;
	LIST_EACH(found, &repo->lookup->found)
		if (is_visible(callee->path, found->path) &&
		    idmap_get(&found->calls, join_key(callee->name)) != IDMAP_NONE)
			return true;
	return false;
}

bool source_lacks_function(struct repo *repo, const char *commit, const struct function *sampled)
{
	return !look_up(repo, commit, sampled, NULL) && !repo->lookup->is_given_up &&
	       !repo->lookup->found.count;
}
