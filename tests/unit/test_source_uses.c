#include "tests/support/unit.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "detector/source/uses.h"

/* Each @ is a digit that the second commit changes. */
static const struct file {
	const char *path, *text;
} files[] = {
	{ "src/map.h", "#define BUCKETS @\n#define LOAD (OTHER / @)\n" },
	{ "src/map.c", "static int limit = @;\nint find(int k) { return k % BUCKETS; }\n"
		       "static int grow(void) { return limit; }\n"
		       "int other(void) { /* BUCKETS */ return OTHER + find(\"BUCKETS\"); }\n" },
	{ "src/list.c", "static int grow(void) { return limit; }\n" },
	{ "tool.py", "def report():\n    return BUCKETS\n" },
	{ "go.mod", "module shop\n" },
	{ "cart/a.go", "package cart\nconst (\n\tfirst = 1\n\tbatch = @\n)\n" },
	{ "cart/b.go", "package cart\nfunc (c *Cart) Add() { use(batch) }\n"
		       "func (l *Line) Add() { use(first) }\n" },
};

struct fixture {
	char folder[32];
	struct repo *repo;
	struct change_set set;
};

static void run(const struct fixture *fixture, const char *script)
{
	AUTO_FREE char *command = xasprintf("cd %s && %s", fixture->folder, script);

	assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c): no outside text is in it. */
}

static void commit(const struct fixture *fixture, char digit)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", fixture->folder, files[i].path);
		AUTO_FREE char *text = xstrdup(files[i].text);

		for (char *mark = text; (mark = strchr(mark, '@'));)
			*mark = digit;
		assert_int_equal(file_replace(path, text, strlen(text), 0644, NULL), 0);
	}
	run(fixture, "git add -A && git -c user.name=Builder -c user.email=builder@example.invalid "
		     "commit -qm Change");
}

static int make_history(void **state)
{
	static struct fixture fixture = { "/tmp/stackshift-test-XXXXXX" };

	assert_non_null(mkdtemp(fixture.folder));
	setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
	run(&fixture, "git init -q && mkdir src cart");
	commit(&fixture, '8');
	commit(&fixture, '2');
	assert_int_equal(repo_open(fixture.folder, NULL, &fixture.repo, NULL), 0);
	*state = &fixture;
	return changes_between(fixture.repo, "HEAD~1", "HEAD", &fixture.set, NULL);
}

static int remove_history(void **state)
{
	struct fixture *fixture = *state;

	change_set_clear(&fixture->set);
	repo_free(fixture->repo);
	run(fixture, "rm -rf \"$PWD\"");
	return 0;
}

static void assert_uses(void **state, const char *function, const char *file, const char *expected)
{
	const struct function sampled = { .name = function, .variant = "", .file = file };
	struct fixture *fixture = *state;
	AUTO_CLEAR(buf) struct buf names = {};

	LIST_EACH(change, &fixture->set.outside) {
		const char *name;

		assert_int_equal(source_function_uses(fixture->repo, "HEAD", &sampled, change,
						      &name, NULL),
				 0);
		buf_add_text(&names, name ?: "");
	}
	assert_string_equal(buf_text(&names), expected);
}

static void test_an_unchanged_function_is_found_with_or_without_its_file(void **state)
{
	assert_uses(state, "find", "", "BUCKETS");
	assert_uses(state, "find", "/build/src/map.c", "BUCKETS");
	assert_uses(state, "grow", "src/map.c", "limit");
	assert_uses(state, "shop/cart.Cart.Add", "", "batch");
}

static void test_namesakes_comments_and_mere_mentions_do_not_count(void **state)
{
	assert_uses(state, "other", "", "");
	assert_uses(state, "grow", "src/list.c", "");
	assert_uses(state, "report", "", "");
	assert_uses(state, "shop/cart.Line.Add", "", "");
	assert_uses(state, "memcpy", "", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_unchanged_function_is_found_with_or_without_its_file),
		cmocka_unit_test(test_namesakes_comments_and_mere_mentions_do_not_count),
	};

	return cmocka_run_group_tests(tests, make_history, remove_history);
}
