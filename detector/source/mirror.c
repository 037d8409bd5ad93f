#include "detector/source/mirror.h"

#include <fcntl.h>
#include <git2.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "detector/source/limits.h"
#include "detector/source/subprocess.h"

/* One command resolves several revisions; they share a fetch. */
#define FRESH_NS (5 * NS_PER_S)
/* A remote that is down would otherwise cost every finding of a pass its time-out. */
#define RETRY_NS (60 * NS_PER_S)
#define LOCK_PAUSE_US 100000
#define CREDENTIALS_BYTES (1u << 20)

/* Where the remote's HEAD is kept; the mirror's own HEAD points here. */
#define HEAD_REFERENCE "refs/stackshift/head"

struct mirror {
	struct remote remote;
	char *path;
	int64_t next_update_ns;
	int last_err;
	struct error last_error;
};

/* Keeps other processes out until the descriptor is closed. */
static int lock(const struct mirror *mirror, int *out, struct error *error)
{
	int64_t deadline = clock_monotonic_ns() + LIMIT_FETCH_SECONDS * NS_PER_S;

	*out = open(mirror->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	while (*out >= 0 && clock_monotonic_ns() < deadline) {
		if (!flock(*out, LOCK_EX | LOCK_NB))
			return 0;
		if (errno != EWOULDBLOCK)
			break;
		usleep(LOCK_PAUSE_US);
	}
	return error_from_errno(error, "cannot lock the mirror %s", mirror->path);
}

static int create_if_missing(const struct mirror *mirror, struct error *error)
{
	git_repository_init_options options = {
		.version = GIT_REPOSITORY_INIT_OPTIONS_VERSION,
		.flags = GIT_REPOSITORY_INIT_BARE,
		.initial_head = HEAD_REFERENCE,
	};
	AUTO_FREE char *head = xasprintf("%s/HEAD", mirror->path);
	AUTO_CLOSE int locked = -1;
	git_repository *git;

	if (!access(head, F_OK))
		return 0;
	int err = file_make_dirs(mirror->path, 0700, error);
	if (!err)
		err = lock(mirror, &locked, error);
	if (err)
		return err;
	if (git_repository_init_ext(&git, mirror->path, &options))
		return error_set(error, -EIO, "cannot create the mirror %s: %s", mirror->path,
				 git_error_last() ? git_error_last()->message : "unknown cause");
	git_repository_free(git);
	return 0;
}

int mirror_open(const char *url, const char *cache_dir, struct mirror **out, struct error *error)
{
	AUTO(mirror) struct mirror *mirror = xcalloc(1, sizeof(*mirror));
	char name[HASH128_TEXT_SIZE];

	int err = remote_parse(url, &mirror->remote, error);
	if (err)
		return err;
	if (!cache_dir)
		return error_set(error, -EINVAL, "there is no cache folder to mirror %s in",
				 mirror->remote.url);

	struct hash128 hash = hash_wide(mirror->remote.url, strlen(mirror->remote.url), 0);
	mirror->path = xasprintf("%s/mirrors/%s.git", cache_dir,
				 hex_format(&hash, sizeof(hash), name));
	err = create_if_missing(mirror, error);
	if (err)
		return err;
	*out = MOVE(mirror);
	return 0;
}

void mirror_free(struct mirror *mirror)
{
	remote_clear(&mirror->remote);
	free(mirror->path);
	free(mirror);
}

const char *mirror_path(const struct mirror *mirror)
{
	return mirror->path;
}

const char *mirror_url(const struct mirror *mirror)
{
	return mirror->remote.url;
}

/* In the form that git reads from a credential helper. */
static int write_credentials(const struct mirror *mirror, const char *path, struct error *error)
{
	AUTO_FREE char *text = xasprintf("username=%s\npassword=%s\n", mirror->remote.user,
					 mirror->remote.password);

	return file_replace(path, text, strlen(text), 0600, error);
}

/*
 * The credentials reach git through a helper that is bound to this URL, so they are in no process's
 * arguments and do not follow a redirect to another host.
 */
static int run_git(const struct mirror *mirror, const char *credentials, const char *const *words,
		   int timeout_s, struct buf *out, struct error *error)
{
	static const char *const configuration[] = {
		"protocol.ext.allow=never", "gc.autoDetach=false",  "gc.pruneExpire=never",
		"http.lowSpeedLimit=1",	    "http.lowSpeedTime=60", "credential.interactive=false",
	};
	AUTO_FREE char *folder = xasprintf("GIT_DIR=%s", mirror->path);
	AUTO_FREE char *file = xasprintf("STACKSHIFT_CREDENTIALS=%s", credentials);
	AUTO_FREE char *no_helper = xasprintf("credential.%s.helper=", mirror->remote.url);
	AUTO_FREE char *helper = xasprintf(
		"%s!f() { test \"$1\" != get || cat \"$STACKSHIFT_CREDENTIALS\"; }; f", no_helper);
	AUTO_CLEAR(buf) struct buf kept = {};
	const char *argv[40] = { "git" }, **next = argv + 1;

	for (size_t i = 0; i < ARRAY_SIZE(configuration); i++) {
		*next++ = "-c";
		*next++ = configuration[i];
	}
	if (!file_read(credentials, CREDENTIALS_BYTES, &kept, NULL)) {
		/* USER@HOST leaves the password to the user's own helpers, if one has it. */
		if (!text_ends_with(buf_text(&kept), "\npassword=\n")) {
			*next++ = "-c";
			*next++ = no_helper;
		}
		*next++ = "-c";
		*next++ = helper;
	}
	while (*words)
		*next++ = *words++;

	const struct subprocess git = {
		.argv = argv,
		.settings = (const char *[]){ folder, file, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=",
					      "SSH_ASKPASS_REQUIRE=never", "GIT_WORK_TREE",
					      "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
					      "GIT_QUARANTINE_PATH", "GIT_NAMESPACE", NULL },
		.timeout_s = timeout_s,
	};
	return subprocess_run(&git, out, error);
}

/* refspec is NULL for every branch and tag. */
static int transfer(const struct mirror *mirror, const char *credentials, const char *refspec,
		    struct error *error)
{
	const char *url = mirror->remote.url;
	AUTO_CLEAR(buf) struct buf head = {};

	/* A first transfer may take long, so a quick question shows first that someone answers. */
	int err = run_git(mirror, credentials,
			  (const char *[]){ "ls-remote", "--", url, "HEAD", NULL },
			  LIMIT_REMOTE_ANSWER_SECONDS, &head, error);
	if (err)
		return err;

	bool has_head = strstr(buf_text(&head), "\tHEAD\n");
	const char *const one[] = { "fetch", "--quiet", "--no-tags", "--", url, refspec, NULL };
	const char *const all[] = { "fetch",
				    "--quiet",
				    "--prune",
				    "--update-shallow",
				    "--",
				    url,
				    "+refs/heads/*:refs/heads/*",
				    "+refs/tags/*:refs/tags/*",
				    has_head ? "+HEAD:" HEAD_REFERENCE : NULL,
				    NULL };
	return run_git(mirror, credentials, refspec ? one : all, LIMIT_FETCH_SECONDS, NULL, error);
}

/* New credentials replace the kept ones only once they have worked. */
static int fetch(const struct mirror *mirror, const char *refspec, struct error *error)
{
	AUTO_FREE char *kept = xasprintf("%s/credentials", mirror->path);
	AUTO_FREE char *offered = xasprintf("%s.new", kept);
	bool is_offered = mirror->remote.user;
	AUTO_CLOSE int locked = -1;

	log_debug("fetching %s", mirror->remote.url);
	int err = lock(mirror, &locked, error);
	if (!err && is_offered)
		err = write_credentials(mirror, offered, error);
	if (!err)
		err = transfer(mirror, is_offered ? offered : kept, refspec, error);
	if (!err && is_offered && rename(offered, kept))
		err = error_from_errno(error, "cannot write %s", kept);
	if (!err)
		return 0;
	if (locked >= 0)
		unlink(offered);
	if (error)
		remote_redact(&mirror->remote, error->text);
	return error_wrap(error, err == -ENOENT ? -EIO : err, "cannot fetch %s",
			  mirror->remote.url);
}

int mirror_update(struct mirror *mirror, struct error *error)
{
	if (clock_monotonic_ns() >= mirror->next_update_ns) {
		mirror->last_err = fetch(mirror, NULL, &mirror->last_error);
		mirror->next_update_ns = clock_monotonic_ns() +
					 (mirror->last_err ? RETRY_NS : FRESH_NS);
	}
	if (mirror->last_err && error)
		*error = mirror->last_error;
	return mirror->last_err;
}

int mirror_fetch_commit(struct mirror *mirror, const char *hash, struct error *error)
{
	AUTO_FREE char *refspec = xasprintf("%s:refs/stackshift/commits/%s", hash, hash);

	return fetch(mirror, refspec, error);
}

bool mirror_has_new_credentials(const struct mirror *mirror)
{
	return mirror->remote.user;
}
