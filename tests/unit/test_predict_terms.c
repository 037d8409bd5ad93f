#include "detector/predict/amendment.h"
#include "detector/predict/vocabulary.h"
#include "tests/support/unit.h"

static struct strtab names;
static struct arena arena;
static struct parser *parser;

static int begin(void **state)
{
	parser = parser_new();
	return 0;
}

static int end(void **state)
{
	parser_free(parser);
	strtab_clear(&names);
	arena_clear(&arena);
	return 0;
}

static struct example describe(struct change change)
{
	AUTO_CLEAR(dissection) struct dissection dissection = change_dissect(&change, parser);

	return example_new(&change, &dissection, &names, &arena);
}

static struct example of_diff(const char *diff)
{
	return describe((struct change){ "a.c", diff });
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* expected has each of the sources' terms as NAME=VALUE, in the order of strcmp. */
static void assert_terms(struct example example, uint32_t sources, const char *expected)
{
	AUTO_CLEAR(buf) struct buf all = {};
	LIST(char *) texts = {};

	for (struct term *term = example.terms; term < example.terms + example.term_count; term++)
		if (sources >> term->source & 1)
			*LIST_ADD(&texts) = xasprintf("%s=%g", strtab_get(&names, term->name),
						      term->value);
	mem_sort(texts.items, texts.count, sizeof(char *), compare_texts);
	LIST_EACH(text, &texts) {
		buf_printf(&all, "%s%s", all.size ? "|" : "", *text);
		free(*text);
	}
	free(texts.items);
	assert_string_equal(buf_text(&all), expected);
}

static void test_words_are_split_and_marked_and_numbers_dropped(void **state)
{
	assert_terms(of_diff("--- a/x.c\n+++ b/x.c\n@@ -1,2 +1,2 @@ header\n keep_going();\r\n"
			     "-parseHTTPHeader(0xff, 1e9);\n+MAX_SIZE = utf8_decode(size) + 10UL;\n"
			     "\\ No newline at end of file\n"),
		     SOURCES_WORDS(7),
		     "+decode=1|+max=1|+size=2|+utf=1|-header=1|-http=1|-parse=1|going=1|keep=1");
	assert_terms(of_diff("@@\n a\n--- b\n+++ c\n caf\u00e9\n"), SOURCES_WORDS(7),
		     "+c=1|-b=1|a=1|caf\u00e9=1");
}

static void test_context_counts_from_the_nearest_change_in_its_hunk(void **state)
{
	struct example example = of_diff("@@\n far\n near\n+x\n@@\n other\n hunk\n-y\n");

	assert_terms(example, SOURCES_WORDS(1), "+x=1|-y=1|hunk=1|near=1");
	assert_terms(example, SOURCES_WORDS(2), "+x=1|-y=1|far=1|hunk=1|near=1|other=1");
}

static void test_what_ignores_the_code(void **state)
{
	struct change change = { "a/b.d/c/d/e.go", "+x\n+y\n-z\n", .team = "pay",
				 .tenure = "senior", .files_changed = 4 };

	assert_terms(
		describe(change), ~SOURCES_WORDS(7),
		"extension .go=1|files changed=4|folder a/=1|folder a/b.d/=1|folder a/b.d/c/=1|"
		"lines added=2|lines changed=3|lines removed=1|team pay=1|tenure of senior=1");
}

static void test_a_call_that_moves_into_a_loop_in_each_language(void **state)
{
	static const char *const cases[][3] = {
		{ "a.c", "void f(void) { for (;;) { a(); } b(); }",
		  "void f(void) { for (;;) { a(); b(); } }" },
		{ "a.h", "\tint f() const override { for (auto x : y) { a(); } p->b(); }",
		  "\tint f() const override { for (auto x : y) { a(); p->b(); } }" },
		{ "A.java", "  A(int n) { while (x) { a(); } p.b(); }",
		  "  A(int n) { while (x) { a(); p.b(); } }" },
		{ "a.ts", "  async f(n: number) { for (const x of y) { a(); } this.b(); }",
		  "  async f(n: number) { for (const x of y) { a(); this.b(); } }" },
		{ "a.py", "    def f(self):\n        for x in y:\n            a()\n        b()",
		  "    def f(self):\n        for x in y:\n            a()\n            b()" },
		{ "a.go", "func (s *S) f() {\nfor {\na()\n}\ns.b()\n}",
		  "func (s *S) f() {\nfor {\na()\ns.b()\n}\n}" },
		{ "a.rs", "    fn f(&self) { loop { a(); } self.b(); }",
		  "    fn f(&self) { loop { a(); self.b(); } }" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_terms(
			describe((struct change){ cases[i][0], "", { cases[i][1], cases[i][2] } }),
			1u << SOURCE_CALLEE,
			"call added in a loop: b=1|call added: b=1|call removed: b=1");
}

static void test_loops_are_seen_in_a_diff_that_starts_and_ends_inside_blocks(void **state)
{
	assert_terms(of_diff("@@\n \t\tx = '{';\n \t}\n \tfor (;;) {\n+\t\twhile (n--)\n"
			     "+\t\t\tb();\n \t\tif (x) {\n"),
		     1u << SOURCE_SYNTAX,
		     "calls added in loops=1|calls added=1|loop depth=2|loops added=1|"
		     "loops around an added call=2|loops nest deeper=1");
}

static void test_bm25_weights_come_from_the_training_part(void **state)
{
	struct example rows[] = { of_diff("+a a b\n"), of_diff("+a once\n"), of_diff("+b\n"),
				  of_diff("+b b\n") };
	struct example later = of_diff("+a a once unseen\n");
	AUTO_CLEAR(vocabulary)
	struct vocabulary vocabulary = vocabulary_learn(&(struct part){ rows, ARRAY_SIZE(rows) },
							SOURCES_WORDS(1), &names);
	AUTO_CLEAR(sparse_rows) struct sparse_rows cells = {};

	vocabulary_encode(&vocabulary, &later, &cells);
	assert_int_equal(cells.columns.count, 1);
	assert_string_equal(vocabulary_column_name(&vocabulary, cells.columns.items[0], &names),
			    "+a");
	/* In 2 of 4 rows, and twice in a row of 4 words where the mean is 2. */
	assert_near(cells.values.items[0], log(2) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 2)), 1e-6);
}

static void test_categories_under_five_rows_are_pooled(void **state)
{
	struct example rows[9];

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		rows[i] = describe((struct change){ "", "", .team = i < 5 ? "five" : "four" });

	AUTO_CLEAR(vocabulary)
	struct vocabulary vocabulary = vocabulary_learn(&(struct part){ rows, ARRAY_SIZE(rows) },
							1u << SOURCE_TEAM, &names);
	AUTO_CLEAR(sparse_rows) struct sparse_rows cells = {};
	vocabulary_encode(&vocabulary, &rows[0], &cells);
	vocabulary_encode(&vocabulary, &rows[8], &cells);
	assert_string_equal(vocabulary_column_name(&vocabulary, cells.columns.items[0], &names),
			    "team five");
	assert_string_equal(vocabulary_column_name(&vocabulary, cells.columns.items[1], &names),
			    "a rare team");
}

static void test_a_removed_call_leaves_the_rest_of_its_statement(void **state)
{
	static const char *const cases[][2] = {
		{ "\tdb.pool->slow(a,\n\t\t\")\");\n", "" },
		{ "\tx = ns::slow(a) + 1;\n", "\tx = _ + 1;\n" },
		{ "\tslow(other(a));\n", "\t_(other(a));\n" },
		{ "\tother(a).slow(b).last();\n", "\tother(a).last();\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *after = xasprintf("void f()\n{\n%s}", cases[i][0]);
		AUTO_FREE char *expected = xasprintf("void f()\n{\n%s}", cases[i][1]);
		struct function_change change = { { "f", "", "a.cc", "void f()\n{\n}" },
						  { "f", "", "a.cc", after } };
		AUTO_CLEAR(additions) struct additions additions = additions_find(&change, parser);
		struct amendment removal = {};

		LIST_EACH(addition, &additions.items)
			removal.addition = strcmp(addition->name, "slow") ? removal.addition :
									    addition;
		assert_non_null(removal.addition);

		AUTO_FREE char *amended = amendments_apply(after, &removal, 1);
		assert_string_equal(amended, expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_words_are_split_and_marked_and_numbers_dropped),
		cmocka_unit_test(test_context_counts_from_the_nearest_change_in_its_hunk),
		cmocka_unit_test(test_what_ignores_the_code),
		cmocka_unit_test(test_a_call_that_moves_into_a_loop_in_each_language),
		cmocka_unit_test(test_loops_are_seen_in_a_diff_that_starts_and_ends_inside_blocks),
		cmocka_unit_test(test_bm25_weights_come_from_the_training_part),
		cmocka_unit_test(test_categories_under_five_rows_are_pooled),
		cmocka_unit_test(test_a_removed_call_leaves_the_rest_of_its_statement),
	};

	return cmocka_run_group_tests(tests, begin, end);
}
