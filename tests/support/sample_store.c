#include "tests/support/sample_store.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "profile/calltree_codec.h"

char *scratch_folder_new(void)
{
	char *path = xasprintf("%s/stackshift-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	if (!mkdtemp(path))
		abort();
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

void scratch_folder_remove(char *path)
{
	if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS))
		abort();
	free(path);
}

char *sample_store_url(const char *folder)
{
	const char *pattern = getenv("STACKSHIFT_TEST_STORE");
	const char *gap = pattern ? strchr(pattern, '*') : NULL;

	if (!gap)
		return pattern ? xstrdup(pattern) : NULL;
	return xasprintf("%.*s%lx%s", (int)(gap - pattern), pattern, hash_text(folder, 0), gap + 1);
}

bool sample_store_is_remote(void)
{
	return getenv("STACKSHIFT_TEST_STORE");
}

struct store *sample_store_open(const char *folder, struct store_layout layout)
{
	AUTO_FREE char *url = sample_store_url(folder);
	struct error error = {};
	struct store *store;

	if (store_open(&(struct store_options){ folder, true, layout, url }, &store, &error)) {
		fprintf(stderr, "%s\n", error.text);
		abort();
	}
	return store;
}

void sample_window_add(struct window *window, const char *service, const char *release,
		       const struct calltree *tree)
{
	struct slice *slice = LIST_ADD(&window->slices);

	*slice = (struct slice){ service, release, "", "" };
	LIST_EACH(node, &tree->nodes)
		slice->cpu_ns += node->self_ns;
	slice->samples = slice->cpu_ns / SAMPLE_NS;
	calltree_encode(tree, &slice->tree);
}

int scratch_store_set_up(void **state)
{
	struct scratch_store *scratch = xmalloc(sizeof(*scratch));

	scratch->folder = scratch_folder_new();
	scratch->store = sample_store_open(scratch->folder, (struct store_layout){});
	*state = scratch;
	return 0;
}

int scratch_store_tear_down(void **state)
{
	struct scratch_store *scratch = *state;

	store_close(scratch->store);
	scratch_folder_remove(scratch->folder);
	free(scratch);
	return 0;
}

static void give_up(void *context, const char *text)
{
	fprintf(stderr, "%s\n", text);
	abort();
}

struct store_inventory sample_store_check(struct store *store)
{
	struct store_inventory inventory;
	struct error error = {};

	if (store_check(store, &(struct check_visitor){ give_up }, &inventory, &error))
		give_up(NULL, error.text);
	return inventory;
}
