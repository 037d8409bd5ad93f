#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "detector/source/file_cache.h"
#include "detector/source/git.h"
#include "detector/source/limits.h"
#include "detector/source/mirror.h"

/* libgit2's defaults, 256 MB of objects and 8 GB of mapped packs, suit a desktop. */
#define OBJECT_CACHE_BYTES (32 << 20)
#define PACK_WINDOW_BYTES (32u << 20)
#define MAPPED_PACK_BYTES (256u << 20)

static void configure_libgit2(void)
{
	/* These change how a work tree is filled, not how objects are read. */
	static const char *extensions[] = { "worktreeconfig", "partialclone", "preciousobjects",
					    "relativeworktrees" };

	git_libgit2_init();
	/* The owner check guards against hooks and configured commands; libgit2 runs neither. */
	git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
	/* Like git, rely on zlib's checksum rather than hashing every object that is read. */
	git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
	git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, ARRAY_SIZE(extensions));
	git_libgit2_opts(GIT_OPT_SET_CACHE_MAX_SIZE, (ssize_t)OBJECT_CACHE_BYTES);
	git_libgit2_opts(GIT_OPT_SET_MWINDOW_SIZE, (size_t)PACK_WINDOW_BYTES);
	git_libgit2_opts(GIT_OPT_SET_MWINDOW_MAPPED_LIMIT, (size_t)MAPPED_PACK_BYTES);
}

void git_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, configure_libgit2);
}

static const char *last_message(void)
{
	return git_error_last() ? git_error_last()->message : "unknown cause";
}

int repo_fail(const struct repo *repo, int git_code, struct error *error)
{
	if (git_code == GIT_ENOTFOUND)
		return error_set(error, -ENOENT,
				 "%s lacks an object (%s); if it is a partial clone, clone it "
				 "again without --filter",
				 repo->location, last_message());
	return error_set(error, -EIO, "cannot read %s: %s", repo->location, last_message());
}

int repo_fail_shallow(const struct repo *repo, const git_oid *commit, struct error *error)
{
	return error_set(error, -ENOENT,
			 "%s is a shallow clone whose history ends at %.12s; run `git fetch "
			 "--unshallow` in it",
			 repo->location, git_oid_tostr_s(commit));
}

/* libgit2 takes the parent of a git directory for its work tree unless told that it is bare. */
static const char *find_root(git_repository *git)
{
	const char *work_tree = git_repository_workdir(git), *own = git_repository_path(git);
	git_buf found = {};
	bool leads_back = work_tree && !git_repository_discover(&found, work_tree, true, NULL) &&
			  !strcmp(found.ptr, own);

	git_buf_dispose(&found);
	return leads_back ? work_tree : own;
}

/*
 * libgit2 1.5 leaks 20 KB for each line of configuration when it checks a repository's extensions,
 * as of a partial clone. So only the first open of each makes that check; a bare open skips it.
 */
struct checked_repo {
	char *git_dir, *location;
};

static struct {
	pthread_mutex_t lock;
	LIST(struct checked_repo) repos;
} checked = { PTHREAD_MUTEX_INITIALIZER };

static bool open_checked(struct repo *repo, const char *path)
{
	git_buf git_dir = {};

	if (git_repository_discover(&git_dir, path, true, NULL))
		return false;
	pthread_mutex_lock(&checked.lock);
	LIST_EACH(known, &checked.repos)
		if (!repo->git && !strcmp(known->git_dir, git_dir.ptr) &&
		    !git_repository_open_bare(&repo->git, known->git_dir))
			repo->location = xstrdup(known->location);
	pthread_mutex_unlock(&checked.lock);
	git_buf_dispose(&git_dir);
	return repo->git;
}

static void note_checked(const struct repo *repo)
{
	pthread_mutex_lock(&checked.lock);
	*LIST_ADD(&checked.repos) = (struct checked_repo){ xstrdup(git_repository_path(repo->git)),
							   xstrdup(repo->location) };
	pthread_mutex_unlock(&checked.lock);
}

static int open_local(struct repo *repo, const char *path, struct error *error)
{
	if (access(path, R_OK))
		return error_from_errno(error, "cannot open the repository %s", path);
	if (open_checked(repo, path))
		return 0;

	int code = git_repository_open_ext(&repo->git, path, GIT_REPOSITORY_OPEN_CROSS_FS, NULL);
	if (code == GIT_ENOTFOUND)
		return error_set(error, -ENOENT, "%s is not a git repository, nor inside one",
				 path);
	if (code)
		return error_set(error, -EIO, "cannot open the repository %s: %s", path,
				 last_message());

	repo->location = realpath(find_root(repo->git), NULL);
	if (!repo->location)
		return error_from_errno(error, "cannot open the repository %s", path);
	note_checked(repo);
	return 0;
}

static int open_remote(struct repo *repo, const char *url, const char *cache_dir,
		       struct error *error)
{
	int err = mirror_open(url, cache_dir, &repo->mirror, error);

	if (!err && mirror_has_new_credentials(repo->mirror))
		err = mirror_update(repo->mirror, error);
	if (err)
		return err;
	repo->location = xstrdup(mirror_url(repo->mirror));
	int code = git_repository_open_bare(&repo->git, mirror_path(repo->mirror));
	return code ? repo_fail(repo, code, error) : 0;
}

int repo_open(const char *location, const char *cache_dir, struct repo **out, struct error *error)
{
	AUTO(repo) struct repo *repo = xcalloc(1, sizeof(*repo));

	git_prepare();
	repo->files = file_cache_new(LIMIT_SOURCE_CACHE_BYTES);
	int err = remote_is_url(location) ? open_remote(repo, location, cache_dir, error) :
					    open_local(repo, location, error);
	if (err)
		return err;
	*out = MOVE(repo);
	return 0;
}

void repo_free(struct repo *repo)
{
	if (!repo)
		return;
	if (repo->lookup)
		lookup_free(repo->lookup);
	file_cache_free(repo->files);
	git_repository_free(repo->git);
	if (repo->mirror)
		mirror_free(repo->mirror);
	free(repo->location);
	free(repo);
}

const char *repo_location(const struct repo *repo)
{
	return repo->location;
}

static int look_up(struct repo *repo, const char *revision, git_commit **out, struct error *error)
{
	AUTO(git_object) git_object *object = NULL;
	int code = git_revparse_single(&object, repo->git, revision);

	if (!code && git_object_peel((git_object **)out, object, GIT_OBJECT_COMMIT))
		return error_set(error, -EINVAL, "'%.200s' in %s is not a commit", revision,
				 repo->location);
	if (code == GIT_EAMBIGUOUS)
		return error_set(error, -EINVAL, "'%.200s' is ambiguous in %s; give more digits",
				 revision, repo->location);
	if (code == GIT_EINVALIDSPEC)
		return error_set(error, -EINVAL, "'%.200s' is not a commit, branch or tag name",
				 revision);
	if (code != GIT_ENOTFOUND)
		return code ? repo_fail(repo, code, error) : 0;
	if (git_repository_is_shallow(repo->git) == 1)
		return error_set(error, -ENOENT,
				 "%s is a shallow clone and has no commit '%.200s'; run `git fetch "
				 "--unshallow` in it",
				 repo->location, revision);
	return error_set(error, -ENOENT, "%s has no commit '%.200s'; %s", repo->location, revision,
			 repo->mirror ? "has it been pushed?" : "does it need a `git fetch`?");
}

static bool is_full_hash(const char *revision)
{
	return strlen(revision) == GIT_OID_HEXSZ &&
	       strspn(revision, "0123456789abcdefABCDEF") == GIT_OID_HEXSZ;
}

/* A name may have moved since the last fetch, and an old answer would blame the wrong commits. */
static int look_up_remotely(struct repo *repo, const char *revision, git_commit **out,
			    struct error *error)
{
	struct error refusal;

	if (is_full_hash(revision) && !look_up(repo, revision, out, NULL))
		return 0;
	int err = mirror_update(repo->mirror, error);
	if (err)
		return err;
	err = look_up(repo, revision, out, error);
	if (err != -ENOENT || !is_full_hash(revision))
		return err;
	if (!mirror_fetch_commit(repo->mirror, revision, &refusal))
		return look_up(repo, revision, out, error);
	log_debug("%s", refusal.text);
	return err;
}

int repo_find_commit(struct repo *repo, const char *revision, git_commit **out, struct error *error)
{
	return (repo->mirror ? look_up_remotely : look_up)(repo, revision, out, error);
}

int repo_resolve(struct repo *repo, const char *revision, char hash[COMMIT_TEXT_SIZE],
		 struct error *error)
{
	AUTO(git_commit) git_commit *commit = NULL;
	int err = repo_find_commit(repo, revision, &commit, error);

	if (!err)
		git_oid_tostr(hash, COMMIT_TEXT_SIZE, git_commit_id(commit));
	return err;
}

int repo_merge_base(struct repo *repo, const char *one, const char *other,
		    char hash[COMMIT_TEXT_SIZE], struct error *error)
{
	AUTO(git_commit) git_commit *first = NULL;
	AUTO(git_commit) git_commit *second = NULL;
	git_oid base;

	int err = repo_find_commit(repo, one, &first, error);
	err = err ?: repo_find_commit(repo, other, &second, error);
	if (err)
		return err;

	int code = git_merge_base(&base, repo->git, git_commit_id(first), git_commit_id(second));
	if (code == GIT_ENOTFOUND)
		return error_set(error, -ENOENT, "'%.200s' and '%.200s' share no history in %s%s",
				 one, other, repo->location,
				 git_repository_is_shallow(repo->git) == 1 ?
					 "; run `git fetch --unshallow` in it" :
					 "");
	if (code)
		return repo_fail(repo, code, error);
	git_oid_tostr(hash, COMMIT_TEXT_SIZE, &base);
	return 0;
}

int repo_parent(struct repo *repo, const git_commit *commit, unsigned number, git_commit **out,
		struct error *error)
{
	int code = git_commit_parent(out, commit, number);

	if (code == GIT_ENOTFOUND && git_repository_is_shallow(repo->git) == 1)
		return repo_fail_shallow(repo, git_commit_id(commit), error);
	return code ? repo_fail(repo, code, error) : 0;
}
