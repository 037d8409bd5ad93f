#include "detector/experiment/workshop.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "detector/experiment/console.h"
#include "detector/source/checkout.h"

/* A build counts once this file is beside its tree. Its time is that of the last use. */
#define STAMP "built"
#define LOCK_RETRY_MS 100

#define FIELD(name) offsetof(struct workshop_options, name)
const struct setting workshop_settings[] = {
	{ "repo", parse_text, FIELD(repo), NULL, "a work tree, a bare repository or a URL",
	  "REPO" },
	{ "build", parse_text, FIELD(build), NULL, "builds a revision, in a scratch work tree",
	  "COMMAND" },
	{ "run", parse_text, FIELD(run), NULL, "what is measured, in that tree", "COMMAND" },
	{ "build-timeout", parse_duration, FIELD(timeout_s), "2h",
	  "a build that takes longer has failed" },
	{ "cache", parse_text, FIELD(cache_dir), NULL,
	  "where builds are kept; ~/.cache/stackshift if not given", "DIR" },
	{ "keep-builds", parse_count, FIELD(kept_builds), "16", "how many stay there afterwards" },
	{ "fresh", parse_flag, FIELD(is_fresh), NULL, "use no earlier build or measurement" },
	{},
};

/* Whoever uses a build shares the lock on its folder; building and removing take it alone. */
struct build {
	char hash[COMMIT_TEXT_SIZE];
	char *name, *tree;
	int fd;
};

static void build_clear(struct build *build)
{
	fd_close(&build->fd);
	free(build->name);
	free(build->tree);
}

/* The usual variables that change what a build makes. */
static uint64_t recipe_of(const struct workshop *workshop)
{
	static const char *const names[] = { "PATH",	"CC",	     "CXX",
					     "CFLAGS",	"CXXFLAGS",  "CPPFLAGS",
					     "LDFLAGS", "RUSTFLAGS", "GOFLAGS" };
	uint64_t hash = hash_text(workshop->options->build ?: "",
				  hash_text(repo_location(workshop->repo), 0));

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		hash = hash_text(getenv(names[i]) ?: "", hash);
	return hash;
}

int workshop_open(struct workshop *workshop, const struct workshop_options *options,
		  struct error *error)
{
	if (!options->cache_dir)
		return error_set(error, -EINVAL,
				 "there is no home folder for builds; give --cache DIR");

	AUTO_FREE char *folder = xasprintf("%s/builds-1", options->cache_dir);
	int err = repo_open(options->repo, options->cache_dir, &workshop->repo, error);

	workshop->options = options;
	err = err ?: file_make_dirs(folder, 0700, error);
	if (err)
		return err;
	workshop->recipe = recipe_of(workshop);
	workshop->folder = realpath(folder, NULL);
	return workshop->folder ? 0 : error_from_errno(error, "cannot open %s", folder);
}

struct relic {
	char *path;
	int64_t used_ns; /* 0 if its build did not finish */
};

static int compare_relics(const void *left, const void *right)
{
	const struct relic *a = left, *b = right;

	return COMPARE(b->used_ns, a->used_ns);
}

static void remove_unless_used(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB))
		return;
	unlinkat(fd, STAMP, 0);
	file_remove_tree(path);
}

static void evict(const struct workshop *workshop)
{
	LIST(struct relic) relics = {};
	DIR *listing = opendir(workshop->folder);

	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		AUTO_FREE char *stamp = xasprintf("%s/" STAMP, entry->d_name);
		struct stat status = {};

		if (*entry->d_name == '.')
			continue;
		fstatat(dirfd(listing), stamp, &status, 0);
		*LIST_ADD(&relics) =
			(struct relic){ xasprintf("%s/%s", workshop->folder, entry->d_name),
					status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec };
	}
	if (listing)
		closedir(listing);
	mem_sort(relics.items, relics.count, sizeof(*relics.items), compare_relics);
	for (size_t i = 0; i < relics.count; i++) {
		if (i >= workshop->options->kept_builds || !relics.items[i].used_ns)
			remove_unless_used(relics.items[i].path);
		free(relics.items[i].path);
	}
	free(relics.items);
}

void workshop_clear(struct workshop *workshop)
{
	LIST_EACH(build, &workshop->builds)
		build_clear(build);
	if (workshop->folder)
		evict(workshop);
	free(workshop->builds.items);
	free(workshop->folder);
	repo_free(workshop->repo);
	*workshop = (struct workshop){};
}

static int run_build(const struct workshop_options *options, struct lab *lab,
		     const struct build *build, struct error *error)
{
	AUTO_CLEAR(job) struct job job = {};
	struct error cause;
	int err = job_prepare(&job, &(struct keeper_order){ options->build, build->tree }, error);

	if (err)
		return err;
	job_start(&job);
	err = job_finish(&job, NULL, job_deadline(options->timeout_s), &cause) ?:
		      job_check(&job, &cause);
	if (!err || err == -EINTR)
		return err ? console_check(error) : 0;
	error_format(error, "the build of %.10s %s", build->hash, cause.text);
	return lab_note_failure(lab, &job, -ENOEXEC);
}

static int make(struct workshop *workshop, struct lab *lab, const struct build *build,
		struct error *error)
{
	console_note("%s %.10s", workshop->options->build ? "building" : "checking out",
		     build->hash);
	unlinkat(build->fd, STAMP, 0);
	file_remove_tree(build->tree);

	int err = checkout_make(workshop->repo, build->hash, build->tree, error);
	if (!err && workshop->options->build)
		err = run_build(workshop->options, lab, build, error);
	if (err)
		return err;

	AUTO_CLOSE int stamp = openat(build->fd, STAMP, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return stamp < 0 ? error_from_errno(error, "cannot write beside %s", build->tree) : 0;
}

/* The folder last changed when the stamp was made. */
static int use_again(const struct workshop *workshop, const struct build *build)
{
	char age[TIMESTAMP_TEXT_SIZE];
	struct stat status;

	if (workshop->options->build && !fstat(build->fd, &status))
		console_note("using the build of %.10s from %s ago; --fresh builds it again",
			     build->hash,
			     duration_format(MAX(clock_unix_s() - status.st_mtime, 1), age));
	return 0;
}

/* -EAGAIN if another process is in the way. */
static int try_to_take(struct workshop *workshop, struct lab *lab, const char *folder,
		       struct build *build, struct error *error)
{
	struct stat status;
	int err = file_make_dirs(folder, 0700, error);

	fd_close(&build->fd);
	build->fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (err || build->fd < 0)
		return err		       ?:
			       errno == ENOENT ? -EAGAIN :
						 error_from_errno(error, "cannot open %s", folder);
	if (!workshop->options->is_fresh && !flock(build->fd, LOCK_SH | LOCK_NB) &&
	    !utimensat(build->fd, STAMP, NULL, 0))
		return use_again(workshop, build);
	if (flock(build->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return -EAGAIN;
	if (fstat(build->fd, &status) || !status.st_nlink)
		return -EAGAIN;
	err = make(workshop, lab, build, error);
	flock(build->fd, LOCK_SH);
	return err;
}

static int take_as(struct workshop *workshop, struct lab *lab, uint64_t key, struct build *build,
		   struct error *error)
{
	AUTO_FREE char *folder = xasprintf("%s/%.12s-%016" PRIx64, workshop->folder, build->hash,
					   key);

	free(build->tree);
	build->tree = xasprintf("%s/tree", folder);

	int err = console_check(error) ?: try_to_take(workshop, lab, folder, build, error);
	if (err) {
		fd_close(&build->fd);
		build->fd = -1;
	}
	return err;
}

/* A build under way is waited for. One in use may be so for hours, so --fresh makes its own. */
static int take(struct workshop *workshop, struct lab *lab, const char *hash, struct error *error)
{
	struct build build = { "", xasprintf("the run of %.10s", hash), .fd = -1 };
	uint64_t key = hash_text(hash, workshop->recipe);
	int err;

	snprintf(build.hash, sizeof(build.hash), "%s", hash);
	for (int tries = 0; (err = take_as(workshop, lab, key, &build, error)) == -EAGAIN;
	     tries++) {
		if (workshop->options->is_fresh)
			key = rng_next(&lab->rng);
		else if (tries == 1)
			console_note("waiting for another stackshift to build %.10s", hash);
		poll(NULL, 0, LOCK_RETRY_MS + (int)rng_below(&lab->rng, LOCK_RETRY_MS));
	}
	if (err)
		build_clear(&build);
	else
		*LIST_ADD(&workshop->builds) = build;
	return err;
}

int workshop_entrant(struct workshop *workshop, struct lab *lab, const char *hash,
		     struct entrant *out, struct error *error)
{
	size_t i = 0;

	while (i < workshop->builds.count && strcmp(workshop->builds.items[i].hash, hash) != 0)
		i++;

	int err = i < workshop->builds.count ? 0 : take(workshop, lab, hash, error);
	if (!err)
		*out = (struct entrant){ workshop->builds.items[i].name, workshop->options->run,
					 workshop->builds.items[i].tree };
	return err;
}
