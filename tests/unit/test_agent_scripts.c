#include "tests/support/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/runtime/python_scopes.h"
#include "agent/runtime/script_files.h"
#include "base/file.h"
#include "tests/support/scratch_folder.h"

static const char *const source[] = {
	/*  1 */ "class Cart:",
	/*  2 */ "    '''",
	/*  3 */ "class Quoted: \\'''",
	/*  4 */ "    '''",
	/*  5 */ "# a comment's quote (",
	/*  6 */ "",
	/*  7 */ "    @cached(size=[1,",
	/*  8 */ "2])",
	/*  9 */ "    async def total(self):",
	/* 10 */ "        text = \\",
	/* 11 */ "'def other():'",
	/* 12 */ "        def inner(): pass",
	/* 13 */ "        return sum(",
	/* 14 */ "            x for x in self)",
	/* 15 */ "    if DEBUG:",
	/* 16 */ "        class Line:",
	/* 17 */ "            def total(self): pass",
	/* 18 */ "def total(): pass",
};

static void check_names(const char *start, const char *line_end)
{
	static const struct {
		const char *name;
		uint32_t line;
		const char *qualified;
	} examples[] = {
		{ "Cart", 1, "Cart" },
		{ "total", 7, "Cart.total" },
		{ "inner", 12, "Cart.total.<locals>.inner" },
		{ "<genexpr>", 14, "Cart.total.<locals>.<genexpr>" },
		{ "total", 17, "Cart.Line.total" },
		{ "total", 18, "total" },
		{ "other", 11, "-" },
		{ "moved", 17, "-" },
		{ "<module>", 1, "-" },
		{ "total", 99, "-" },
		{ "<lambda>", 99, "-" },
	};
	AUTO_CLEAR(buf) struct buf text = {};

	buf_add_text(&text, start);
	for (size_t i = 0; i < ARRAY_SIZE(source); i++)
		buf_printf(&text, "%s%s", i ? line_end : "", source[i]);
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		AUTO_FREE char *found = python_qualify(buf_text(&text), examples[i].name,
						       examples[i].line);

		assert_string_equal(found ?: "-", examples[i].qualified);
	}
}

static void test_qualified_names_from_source(void **state)
{
	check_names("", "\n");
	check_names("\xef\xbb\xbf", "\r\n");
}

static void test_variants_leave_out_where_a_release_lies(void **state)
{
	static const char *const folders[] = { "v41", "v41/orders", "v41/orders/api", "v41/lib",
					       "v41/lib/deep" };
	AUTO_CLOSE int root = open(".", O_PATH);

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		assert_int_equal(mkdirat(root, folders[i], 0700), 0);
	close(openat(root, "v41/orders/__init__.py", O_WRONLY | O_CREAT, 0600));
	close(openat(root, "v41/orders/api/__init__.py", O_WRONLY | O_CREAT, 0600));
	close(openat(root, "v41/package.json", O_WRONLY | O_CREAT, 0600));

	assert_string_equal(script_python_variant(root, "/v41/app.py"), "app.py");
	assert_string_equal(script_python_variant(root, "/v41/orders/views.py"), "orders/views.py");
	assert_string_equal(script_python_variant(root, "/v41/orders/api/v.py"), "orders/api/v.py");
	assert_string_equal(script_python_variant(root, "/v41/lib/deep/a.py"), "a.py");
	close(openat(root, "v41/pyproject.toml", O_WRONLY | O_CREAT, 0600));
	assert_string_equal(script_python_variant(root, "/v41/app.py"), "app.py");
	assert_string_equal(script_python_variant(root, "/v41/lib/deep/a.py"), "lib/deep/a.py");
	assert_string_equal(script_python_variant(root, "/v41/lib/site-packages/six.py"), "six.py");
	assert_string_equal(script_python_variant(root, "/v41/20261225/app.py"), "app.py");
	assert_string_equal(script_python_variant(root, "<frozen os>"), "<frozen os>");
	assert_string_equal(script_node_variant(root, "/v41/app.js"), "app.js");
	assert_string_equal(script_node_variant(root, "/v41/lib/deep/index.js"),
			    "lib/deep/index.js");
	assert_string_equal(script_node_variant(root, "/loose/app.js"), "app.js");
	assert_string_equal(script_node_variant(root,
						"/v41/node_modules/a/node_modules/b/index.js"),
			    "b/index.js");
	assert_string_equal(script_node_variant(root, "node:internal/url"), "node:internal/url");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_qualified_names_from_source),
		cmocka_unit_test(test_variants_leave_out_where_a_release_lies),
	};

	return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
