/* A store in a scratch folder, filled with windows that tests make up. Any failure aborts. */
#pragma once

#include "profile/calltree.h"
#include "store/upkeep.h"
#include "store/windows.h"

/* A new folder under $TMPDIR, and its removal with all that it holds, which frees the path. */
char *scratch_folder_new(void);
void scratch_folder_remove(char *path);

/*
 * NULL, unless STACKSHIFT_TEST_STORE holds a ClickHouse address, on which the tests then run. A *
 * in its database's name gives each folder a database of its own.
 */
char *sample_store_url(const char *folder);
bool sample_store_is_remote(void);
/* Creates the store if need be. Zeros in the layout are the defaults. */
struct store *sample_store_open(const char *folder, struct store_layout layout);

/* A sample at 20 Hz. */
#define SAMPLE_NS UINT64_C(50000000)

/* Adds the tree to the window as a slice. The names must outlive the window. */
void sample_window_add(struct window *window, const char *service, const char *release,
		       const struct calltree *tree);

/* For cmocka: these give a test a struct scratch_store, with the default layout, as its state. */
struct scratch_store {
	char *folder;
	struct store *store;
};

int scratch_store_set_up(void **state);
int scratch_store_tear_down(void **state);
#define STORE_TEST(name) \
	cmocka_unit_test_setup_teardown(name, scratch_store_set_up, scratch_store_tear_down)

/* Aborts if store_check finds a problem. */
struct store_inventory sample_store_check(struct store *store);
