#include "tests/support/unit.h"

#include "base/rng.h"
#include "detector/source/comparison.h"

static const char *no_manifest(struct manifests *self, const char *folder, const char *name)
{
	return NULL;
}

static struct change_set compare(struct file_cache *cache, const char *path, const char *before,
				 const char *after)
{
	AUTO_CLEAR(comparison) struct comparison comparison = {};
	struct manifests manifests = { no_manifest };
	struct file_version versions[2];
	struct change_set set;

	for (enum side side = BEFORE; side <= AFTER; side++) {
		const char *text = side == BEFORE ? before : after;

		versions[side] = (struct file_version){ path, NULL, &manifests };
		versions[side].file = file_cache_add(cache, &(git_oid){}, language_of_path(path),
						     text, strlen(text));
	}
	comparison_add_source(&comparison, versions);
	comparison_finish(&comparison, &set);
	return set;
}

/* Each call's name, a '*' for each loop around it, and '!' if the edit reaches it. */
static void assert_calls(void **cache, const char *path, const char *before, const char *after,
			 const char *expected)
{
	AUTO_CLEAR(change_set) struct change_set set = compare(*cache, path, before, after);
	AUTO_CLEAR(buf) struct buf calls = {};

	assert_int_equal(set.functions.count, 1);
	for (size_t i = 0; i < set.functions.items->after.call_count; i++) {
		const struct call_site *call = &set.functions.items->after.calls[i];

		buf_printf(&calls, "%s%s%.*s%s", i ? " " : "", call->name, (int)call->loop_depth,
			   "***", call->is_edited ? "!" : "");
	}
	assert_string_equal(buf_text(&calls), expected);
}

static void test_an_edit_reaches_its_own_statement_whatever_the_layout(void **cache)
{
	assert_calls(cache, "a.c", "void f() { a(); out->b(1); c(); }",
		     "void f()\n{\n a();\n out->b(2);\n c();\n}", "a b! c");
	assert_calls(cache, "a.cc", "void f() { a(); }", "void f() { a(); ns::b<int>().c(); }",
		     "a b! c!");
	assert_calls(cache, "A.java", "class A { void f() { a(); x.b(1); } }",
		     "class A { void f() { a(); x.b(new C()); } }", "a b! C!");
	assert_calls(cache, "a.rs", "fn f() { a(); log!(1); }", "fn f() { a(); log!(b(1)); }",
		     "a log! b!");
}

static void test_an_edited_head_reaches_what_it_governs(void **cache)
{
	assert_calls(cache, "a.c", "void f() { for (i = a(); i < 4; i++) b(); c(); }",
		     "void f() { for (i = a(); i < 400; i++) b(); c(); }", "a! b*! c");
	assert_calls(cache, "a.go", "package a\nfunc f() { if n > 9 { a() }; b() }",
		     "package a\nfunc f() { if n > 0 { a() }; b() }", "a! b");
	assert_calls(cache, "a.ts", "function f() { while (a()) { b(1); c() } }",
		     "function f() { while (a()) { b(2); c() } }", "a* b*! c*");
}

static void test_a_call_that_enters_a_loop_or_leaves_a_branch_is_edited(void **cache)
{
	assert_calls(cache, "a.py", "def f():\n for x in y:\n  a()\n b()\n c()\n",
		     "def f():\n for x in y:\n  a()\n  b()\n c()\n", "a* b*! c");
	assert_calls(cache, "a.c", "void f() { if (debug) a(); b(); }", "void f() { a(); b(); }",
		     "a! b");
}

static void test_one_case_of_a_dispatcher_does_not_reach_the_others(void **cache)
{
	assert_calls(cache, "a.c",
		     "void f() { for (;;) switch (op) { case 1: a(1); break; case 2: b(); } }",
		     "void f() { for (;;) switch (op) { case 1: a(2); break; case 2: b(); } }",
		     "a*! b*");
}

/* Spaces stand wherever the grammar takes any white space or comment. */
static const struct sample {
	const char *path, *text;
} samples[] = {
	{ "a.c",
	  "struct s { int a ; } ; static int f ( int * a ) { each ( a , b ) { g ( \"}\" ) ; } "
	  "return a [ 0 ] ; } API void h ( void ) { do g ( '{' ) ; while ( 1 ) ; }" },
	{ "a.cc", "namespace n { template < class T > struct A : B { A ( ) : a { 1 } { } "
		  "int operator ( ) ( int a ) const { return [ & ] { g ( ) ; } ; } } ; "
		  "void A :: f ( ) { } }" },
	{ "a.rs", "impl < T > A for B < T > { #[inline] fn f ( & self ) -> u8 { match a { "
		  "A => 1 , _ => g ( | x | x ) } } } m! { fn g ( ) { } }" },
	{ "a.go", "package a ; func ( a * A ) f ( ) { for i := range a { go g ( `}` ) } } ; "
		  "func g ( ) { }" },
	{ "A.java", "package a ; class A { @B A ( ) { } static { g ( ) ; } "
		    "< T > int f ( T a ) { return g ( x -> \"}\" ) ; } }" },
	{ "a.js", "class A { f( a ) { g ( `${ a }` , 'b' ) ; } } const g = ( a ) => ( a + 1 ) ; "
		  "A . prototype . h = function ( ) { } ;" },
	{ "a.ts", "export\tclass A < T > { f( a : T ) : void { g ( a\tas B ) ; } } "
		  "function g ( ) { }" },
	{ "a.py", "class\tA:\n\t@b\n\tdef\tf( a , ):\n\t\t'doc'\n\t\tg( ( a , ) , [ 1 , 2 ] )\n"
		  "def\tg( ):\n\tpass\n" },
};

static const char *random_gap(struct rng *rng, const char *path)
{
	static const char *const gaps[] = { " ", "\t", " /* } */ ", "\n", " // f() {\n" };

	if (!strcmp(path, "a.py"))
		return rng_below(rng, 2) ? " " : " # def f():\n";
	/* In Go a newline ends a statement. */
	return gaps[rng_below(rng, ARRAY_SIZE(gaps) - (strcmp(path, "a.go") ? 0 : 2))];
}

static void test_random_layout_is_no_change(void **cache)
{
	struct rng rng = { 1 };

	for (size_t round = 0; round < 50 * ARRAY_SIZE(samples); round++) {
		const struct sample *sample = &samples[round % ARRAY_SIZE(samples)];
		AUTO_CLEAR(buf) struct buf text = {};

		for (const char *at = sample->text; *at; at++)
			if (*at == ' ' && at[1] != '=')
				buf_add_text(&text, random_gap(&rng, sample->path));
			else
				buf_add_u8(&text, *at);

		struct change_set set = compare(*cache, sample->path, sample->text,
						buf_text(&text));
		if (set.functions.count || set.outside.count)
			fail_msg("%s differs as:\n%s", sample->path, buf_text(&text));
		change_set_clear(&set);
	}
}

static void damage(struct rng *rng, const char *text, struct buf *out)
{
	static const char *const junk[] = { "{",	  "}",	  "(",	       ")",
					    "\"",	  "'",	  "/*",	       "\\",
					    "\n",	  ",",	  "\n#if 0\n", "\n#else\n",
					    "\n#endif\n", "R\"(", "\xff",      " operator " };

	for (const char *at = text; *at; at++) {
		uint64_t draw = rng_below(rng, 100);

		if (draw == 0)
			at += rng_below(rng, strlen(at));
		else if (draw < 3)
			buf_add_text(out, junk[rng_below(rng, ARRAY_SIZE(junk))]);
		else
			buf_add_u8(out, *at);
	}
}

static void assert_is_at_its_lines(const struct function_version *version, const char *file)
{
	uint32_t last_line = version->first_line;

	for (uint32_t line = 1; line < version->first_line; line++)
		file = strchr(file, '\n') + 1;
	assert_non_null(strstr(file, version->text));
	assert_true(strstr(file, version->text) < strchrnul(file, '\n'));
	for (const char *at = version->text; at[0] && at[1]; at++)
		last_line += *at == '\n';
	assert_int_equal(version->last_line, last_line);
}

static void test_damaged_source_still_gives_true_spans(void **cache)
{
	struct rng rng = { 2 };
	size_t checked = 0;

	for (size_t round = 0; round < 150 * ARRAY_SIZE(samples); round++) {
		const struct sample *sample = &samples[round % ARRAY_SIZE(samples)];
		AUTO_CLEAR(buf) struct buf text = {};

		damage(&rng, sample->text, &text);
		struct change_set set = compare(*cache, sample->path, sample->text,
						buf_text(&text));
		LIST_EACH(change, &set.functions) {
			if (!change->after.name)
				continue;
			assert_is_at_its_lines(&change->after, buf_text(&text));
			checked++;
		}
		change_set_clear(&set);
	}
	assert_true(checked > 100);
}

static int make_cache(void **cache)
{
	*cache = file_cache_new(1 << 20);
	return 0;
}

static int free_cache(void **cache)
{
	file_cache_free(*cache);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_edit_reaches_its_own_statement_whatever_the_layout),
		cmocka_unit_test(test_an_edited_head_reaches_what_it_governs),
		cmocka_unit_test(test_a_call_that_enters_a_loop_or_leaves_a_branch_is_edited),
		cmocka_unit_test(test_one_case_of_a_dispatcher_does_not_reach_the_others),
		cmocka_unit_test(test_random_layout_is_no_change),
		cmocka_unit_test(test_damaged_source_still_gives_true_spans),
	};

	return cmocka_run_group_tests(tests, make_cache, free_cache);
}
