#include "detector/source/tree_files.h"

#include <sys/stat.h>

#include "base/text.h"
#include "schema/limits.h"

void tree_files_clear(struct tree_files *files)
{
	LIST_EACH(text, &files->texts)
		free(*text);
	free(files->texts.items);
	strtab_clear(&files->paths);
}

/* Leaves *out NULL for a blob that is too large, which is known without inflating it. */
static int read_blob(struct repo *repo, const git_oid *id, git_blob **out, struct error *error)
{
	AUTO(git_odb) git_odb *objects = NULL;
	git_object_t type;
	size_t size = 0;

	int code = git_repository_odb(&objects, repo->git);
	code = code ?: git_odb_read_header(&size, &type, objects, id);
	if (!code && size <= LIMIT_SOURCE_FILE_BYTES)
		code = git_blob_lookup(out, repo->git, id);
	return code ? repo_fail(repo, code, error) : 0;
}

static const char *read_manifest(struct manifests *self, const char *folder, const char *name)
{
	struct tree_files *files = (struct tree_files *)self;
	AUTO_FREE char *path = xasprintf("%s%s", folder, name);
	AUTO(git_tree_entry) git_tree_entry *entry = NULL;
	AUTO(git_blob) git_blob *blob = NULL;
	uint32_t number = strtab_add(&files->paths, path);

	if (number <= files->texts.count)
		return files->texts.items[number - 1];
	if (!git_tree_entry_bypath(&entry, files->tree, path))
		read_blob(files->repo, git_tree_entry_id(entry), &blob, NULL);
	return *LIST_ADD(&files->texts) =
		       blob ? text_decode(git_blob_rawcontent(blob), git_blob_rawsize(blob)) : NULL;
}

struct tree_files tree_files_of(struct repo *repo, git_tree *tree)
{
	return (struct tree_files){ { read_manifest }, repo, tree };
}

int tree_files_read(struct tree_files *files, const git_diff_file *entry, const char *word,
		    struct source_file **out, struct error *error)
{
	struct repo *repo = files->repo;
	const struct language *language = language_of_path(entry->path);
	AUTO(git_blob) git_blob *blob = NULL;

	if (!language || !S_ISREG(entry->mode))
		return 0;
	*out = file_cache_find(repo->files, &entry->id, language);
	if (*out)
		return 0;

	int err = read_blob(repo, &entry->id, &blob, error);
	if (blob && (!word ||
		     memmem(git_blob_rawcontent(blob), git_blob_rawsize(blob), word, strlen(word))))
		*out = file_cache_add(repo->files, &entry->id, language, git_blob_rawcontent(blob),
				      git_blob_rawsize(blob));
	return err;
}
