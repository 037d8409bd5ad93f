#include "detector/source/checkout.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "detector/source/git.h"
#include "detector/source/subprocess.h"

/* Enough for a large tree with files to fetch through a filter. */
#define CHECKOUT_TIMEOUT_S 1800
#define MAX_SHALLOW_BYTES (64u << 20)

DEFINE_AUTO(git_config, git_config, git_config_free)
DEFINE_AUTO(git_status_list, git_status_list, git_status_list_free)

const char *const checkout_foreign_variables[] = {
	"GIT_DIR",    "GIT_WORK_TREE",	      "GIT_INDEX_FILE",	     "GIT_COMMON_DIR",
	"GIT_PREFIX", "GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	NULL,
};

static int write_inside(const char *folder, const char *name, const struct buf *text,
			struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/.git/%s", folder, name);

	return text->size ? file_replace(path, text->data, text->size, 0644, error) : 0;
}

static int add_tag(const char *name, git_oid *id, void *tags)
{
	buf_printf(tags, "%s %s\n", git_oid_tostr_s(id), name);
	return 0;
}

static int borrow(struct repo *repo, const char *folder, struct error *error)
{
	const char *source = git_repository_commondir(repo->git);
	AUTO_FREE char *shallow_path = xasprintf("%sshallow", source);
	AUTO_CLEAR(buf) struct buf objects = {}, tags = {}, shallow = {};

	buf_printf(&objects, "%sobjects\n", source);
	git_tag_foreach(repo->git, add_tag, &tags);

	int err = access(shallow_path, F_OK) ?
			  0 :
			  file_read(shallow_path, MAX_SHALLOW_BYTES, &shallow, error);
	err = err ?: write_inside(folder, "objects/info/alternates", &objects, error);
	err = err ?: write_inside(folder, "packed-refs", &tags, error);
	return err ?: write_inside(folder, "shallow", &shallow, error);
}

static void add_origin(struct repo *repo, struct buf *config)
{
	AUTO(git_config) git_config *source = NULL;
	const char *url = NULL;

	if (!git_repository_config_snapshot(&source, repo->git))
		git_config_get_string(&url, source, "remote.origin.url");
	buf_add_text(config, "[remote \"origin\"]\n\turl = \"");
	for (const char *at = url ?: repo->location; *at; at++) {
		if (strchr("\"\\\n", *at))
			buf_add_u8(config, '\\');
		buf_add_u8(config, *at == '\n' ? 'n' : (uint8_t)*at);
	}
	buf_add_text(config, "\"\n");
}

/* As gitrepository-layout(5) has it. git's own init would bring the user's templates and hooks. */
static int create(struct repo *repo, const char *folder, struct error *error)
{
	AUTO_FREE char *objects = xasprintf("%s/.git/objects/info", folder);
	AUTO_FREE char *refs = xasprintf("%s/.git/refs", folder);
	AUTO_CLEAR(buf) struct buf head = {}, config = {};

	buf_add_text(&head, "ref: refs/heads/main\n");
	buf_add_text(&config, "[core]\n\trepositoryformatversion = 0\n\tbare = false\n");
	add_origin(repo, &config);

	int err = file_make_dirs(objects, 0755, error) ?: file_make_dirs(refs, 0755, error);
	err = err ?: write_inside(folder, "HEAD", &head, error);
	return err ?: write_inside(folder, "config", &config, error);
}

int checkout_make(struct repo *repo, const char *hash, const char *folder, struct error *error)
{
	const char *const argv[] = {
		"git",	    "-C",      folder,	   "-c", "core.hooksPath=/dev/null",
		"checkout", "--quiet", "--detach", hash, NULL
	};
	const struct subprocess git = { argv, checkout_foreign_variables,
					.timeout_s = CHECKOUT_TIMEOUT_S };
	int err = create(repo, folder, error) ?: borrow(repo, folder, error);

	return err ?: subprocess_run(&git, NULL, error);
}

bool checkout_has_edits(struct repo *repo, const char *hash)
{
	git_status_options options = { GIT_STATUS_OPTIONS_VERSION,
				       .flags = GIT_STATUS_OPT_EXCLUDE_SUBMODULES };
	AUTO(git_status_list) git_status_list *edits = NULL;
	git_oid head;

	return !git_repository_is_bare(repo->git) &&
	       !git_reference_name_to_id(&head, repo->git, "HEAD") &&
	       !git_oid_strcmp(&head, hash) && !git_status_list_new(&edits, repo->git, &options) &&
	       git_status_list_entrycount(edits);
}
