/* Source files, through to the outlines of their functions. The first byte picks the language. */
#include "detector/source/file_cache.h"
#include "tests/fuzz/fuzz.h"

static const char *const examples[][2] = {
	{ "a.c", "#if A\n#define B(x) x\nstatic int f(int a)\n#else\nint f(void)\n#endif\n"
		 "{ for (;;) g(\"}\", '{'); /* } */ }\nint old(a) int a; { return B(a); }\n" },
	{ "a.cc",
	  "namespace n { template <class T> struct A { ~A() {} int operator()(T) const "
	  "{ return [&] { return f(R\"x(})x\"); }(); } }; }\nextern \"C\" { void g() {} }\n" },
	{ "a.rs", "mod m { impl<T> Tr for A<T> { #[inline] fn f(&self) { g(|x| m!(x)); } } }\n" },
	{ "a.go", "package p\nfunc (a *A[T]) f() { for range a { go func() { g() }() } }\n" },
	{ "a.py",
	  "class A:\n    @d\n    def f(self):\n        'x'\n        return g((1,), lambda: 2)\n" },
	{ "a.java",
	  "package p; class A { A() {} static { g(); } class B { void f() { h(x -> x); } } }" },
	{ "a.js", "export const f = async (a) => { g(`${a}`); }; class A { get b() {} }\n" },
	{ "a.tsx", "namespace N { export function f<T>(a: T) { return <b>{g(a)} c</b>; } }\n" },
};

void fuzz_seed(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		AUTO_FREE char *seed = xasprintf("%zu%s", i, examples[i][1]);

		fuzz_add_text(seed);
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	static struct file_cache *cache;

	if (!size)
		return;
	cache = cache ? cache : file_cache_new(0);

	const char *path = examples[data[0] % ARRAY_SIZE(examples)][0];
	AUTO(source_file)
	struct source_file *file = file_cache_add(cache, &(git_oid){}, language_of_path(path),
						  (const char *)data + 1, size - 1);
	if (!file)
		return;
	LIST_EACH(piece, &file->pieces) {
		const struct outline *outline = source_file_outline(file, piece);

		for (size_t i = 0; outline && i < outline->definitions.count; i++)
			assert(outline->definitions.items[i].span.end <= span_size(piece->span));
	}
}
