/* Opening a repository again and again, as a collector does. */
#include <stdio.h>

#include "detector/source/repo.h"
#include "tests/support/sample_store.h"
#include "tests/support/unit.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define EXCUSE_LEAKS(statement) (__lsan_disable(), (statement), __lsan_enable())
#else
#define EXCUSE_LEAKS(statement) (statement)
#endif

static void assert_opens(const char *folder, const char *path, const char *root)
{
	AUTO_FREE char *location = xasprintf("%s/%s", folder, path);
	AUTO_FREE char *expected = xasprintf("%s/%s", folder, root);
	AUTO_FREE char *real = realpath(expected, NULL);
	AUTO(repo) struct repo *repo = NULL;
	char commit[COMMIT_TEXT_SIZE];

	assert_int_equal(repo_open(location, NULL, &repo, NULL), 0);
	assert_string_equal(repo_location(repo), real);
	assert_int_equal(repo_resolve(repo, "HEAD", commit, NULL), 0);
}

static void only_the_first_open_of_a_partial_clone_may_leak(void **state)
{
	static const char *const places[][2] = { { "clone", "clone" },
						 { "clone/src", "clone" },
						 { "linked", "linked" } };
	char *folder = scratch_folder_new();
	AUTO_FREE char *script = xasprintf(
		"cd '%s' && export GIT_CONFIG_GLOBAL=/dev/null && git init -q origin && cd origin &&"
		" git config uploadpack.allowFilter true && git -c user.name=Builder"
		" -c user.email=builder@example.invalid commit -qm First --allow-empty &&"
		" git clone -q --filter=blob:none \"file://$PWD\" ../clone && cd ../clone &&"
		" mkdir src && git worktree add -q ../linked",
		folder);

	assert_int_equal(system(script), 0); /* NOLINT(cert-env33-c): no outside text is in it. */
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		EXCUSE_LEAKS(assert_opens(folder, places[i][0], places[i][1]));
		assert_opens(folder, places[i][0], places[i][1]);
	}
	scratch_folder_remove(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_first_open_of_a_partial_clone_may_leak),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
