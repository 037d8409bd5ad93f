"""`stackshift changes` on each language: names, spans, and what is and is not a change."""
import re
from textwrap import dedent

from harness import Case, Repository

# A function starts on a line marked `@name` and ends at the matching `@`. `·` is a space.
# Each has a number of its own in its body, 100 and up.
SOURCES = {
    "src/map.c": """\
        #include <stdio.h>
        #define EXPORT __attribute__((visibility("default")))
        struct map { int (*hash)(int); };
        static int prototype(void);

        static inline int                                   @map_find
        map_find(struct map *map, const char *key)
        {
            list_for_each(item, map) { puts("}"); }
            return 100;
        }                                                   @
        EXPORT int (*map_hasher(void))(int) { return pick(101); }   @map_hasher @
        #ifdef WIDE
        long map_size(long a)                               @map_size
        #else
        int map_size(int a)
        #endif
        {
            return 102;
        }                                                   @
        #if 0
        int dead(void) { return 1; }
        #endif
        int old_style(a, b) int a; char *b; { return 103; } @old_style @
        PHP_FUNCTION(strlen) { RETURN_LONG(104); }          @PHP_FUNCTION(strlen) @
        """,
    "src/shop.h": """\
        namespace shop::cart {
        namespace { int helper() { return 100; } }          @shop::cart::helper @
        template <class T> class API Line : public Base<T> {
        public:
            Line() : a{101}, b(2) {}                        @shop::cart::Line::Line @
            ~Line() { drop(102); }                          @shop::cart::Line::~Line @
            Line(const Line &) = delete;
            operator bool() const { return 103; }           @shop::cart::Line::operator·bool @
            friend int tax(Line) { return 104; }            @shop::cart::tax @
            int total() const REQUIRES(mutex) {             @shop::cart::Line::total
                auto each = [&](int x) { return x * 105; };
                return each(R"(})"[0]);
            }                                               @
        };
        template <class T>                                  @shop::cart::Line::operator<<
        Line<T> &Line<T>::operator << (int n) { return add(106); }  @
        }
        void scan() {                                       @scan
            struct State { int match() { return 108; } };   @scan::State::match @
            each(107);
        }                                                   @
        """,
    "crates/shop/src/cart/mod.rs": """\
        /// Adds up.
        #[inline]                                           @my_shop::cart::total
        pub fn total<'a>(lines: &'a [Line]) -> u32 {
            lines.iter().map(|line| line.price * 100).sum()
        }                                                   @
        impl<T> fmt::Debug for Line<T> {
            fn fmt(&self) -> u32 { 101 }                    @my_shop::cart::Line::fmt @
        }
        trait Priced { fn price(&self); fn tax(&self) -> u32 { 102 } } @my_shop::cart::Priced::tax @
        mod inner { fn r#match() -> u32 { 103 } }           @my_shop::cart::inner::match @
        cfg_unix! { fn page() -> u32 { 104 } }              @my_shop::cart::page @
        """,
    "cart/line.go": """\
        package cart

        func Total(lines []Line) int {                      @example.com/shop.v2/cart.Total
            each := func(l Line) int { return 100 }
            return each(lines[0])
        }                                                   @
        func (l *List[T]) Get() int { return 101 }          @example.com/shop.v2/cart.List.Get @
        func assembly()
        """,
    "cmd/shop/main.go": """\
        package main

        func serve() { listen(100) }                        @main.serve @
        """,
    "shop/cart.py": '''\
        class Cart:
            class Line:
                async def total(self):                      @Cart.Line.total
                    def each(price):
                        return price * 100
                    return each(lambda: 1)                  @
            # Not a part of either.

            def __init__(self):                             @Cart.__init__
                self.limit = 101
                """The most lines."""                       @

        def hook(retries=102):                              @hook
            """Does nothing."""                             @
        ''',
    "src/com/shop/Cart.java": """\
        package com.shop;
        public class Cart<T> {
            static { load(100); }                           @com.shop.Cart.<clinit> @
            Cart() { this(101); }                           @com.shop.Cart.<init> @
            abstract void declared();
            enum Line {
                A;
                public int total() {                        @com.shop.Cart$Line.total
                    Runnable r = new Runnable() { public void run() { each(x -> 102); } };
                    return 0;
                }                                           @
            }
        }
        """,
    "web/cart.js": """\
        export async function total(lines) {                @total
          return lines.map(line => line.price * 100)
        }                                                   @
        const tax = (price) => (price * 101);               @tax @
        class Cart {
          constructor() { this.limit = 102 }                @Cart @
          get size() { return 103 }                         @Cart.size @
          onClick = () => <b>{104}</b>                      @Cart.onClick @
        }
        Shop.prototype.buy = function () { return 105 }     @Shop.buy @

        ;[Shop].forEach(register)
        module.exports = { close() { return 106 } }         @close @
        """,
    "web/line.ts": """\
        interface Handlers {
          <A>(a: A): [A]
          <A, B>(a: A, b: B): [A, B]
        }
        namespace Shop {
          export function total(a: string): number
          export function total<T>(a: T): number { return 100 }     @Shop.total @
        }
        abstract class Line<T> {
          abstract tax(): number
          private price(): number { return 101 }            @Line.price @
        }
        """,
    "web/view.tsx": """\
        export const View = ({ n }: Props) => <p>{n + 100}</p>      @View @
        """,
}
MANIFESTS = {"go.mod": "// The shop.\nmodule example.com/shop.v2\n",
             "crates/shop/Cargo.toml": '[package]\nname = "my-shop"\n'}

SAME = [
    ("a.c", "int f(int a){return a+1;}",
     "/* New. */\nint f(int a) // why\n{\n#if 0\n old();\n#endif\n\treturn a \\\n + 1;\n}"),
    ("a.cc", "int f(V<V<int>> a){return 1;}", "int f(V<V<int> > a)\r\n{\r\n  return 1;\r\n}"),
    ("a.rs", "fn f(a: A) { a.map(|x| g(x, 1)); match a { A => 1, _ => 2 } }",
     "/// Doc.\nfn f(\n a: A,\n) { a.map(|x| { // c\n g(x, 1,) });"
     "match a { A => { 1 } _ => 2, }}"),
    ("a.go", "package a\nfunc f() { a(1, 2); b() }",
     "package a\n// Doc.\nfunc f() {\n\ta(\n1,\n2,\n) // c\n\tb()\n}"),
    ("a.py", "def f(a):\n  x = a, 'b'; y = (1,)\n  return a and \\\n b\n",
     'def f(\n a,\n):\n    """Doc."""\n    x = (a, "b")\n    y = (\n 1, # c\n)\n'
     "    return (\n a\n and b\n)\n"),
    ("A.java", "class A { int[] f() { return new int[] {1, 2}; } }",
     "class A {\n /** Doc. */\n int[] f()\n {\n return new int[] {\n1,\n2,\n}; // c\n }\n}"),
    ("a.js", "const f = x => { g('a'); return x + 1 * 2 }",
     '// Doc.\nconst f = (x) => {\n g(\n"a",\n)\n return (\n x + (1 * 2)\n );\n} // c\n'),
    ("a.tsx", "function f() { return <p>a b</p> }", "function f() { return (\n<p>\n a\n b\n</p>)}"),
]
DIFFERENT = [
    ("a.c", 'int f(){ puts("a b"); }', 'int f(){ puts("a  b"); }'),
    ("b.c", 'int f(){ puts("/* a */"); }', 'int f(){ puts("/* b */"); }'),
    ("c.c", "int f(){ return a - -b; }", "int f(){ return a --b; }"),
    ("d.c", "int f(){\n#ifdef A\n g();\n#endif\n}", "int f(){\n#ifdef B\n g();\n#endif\n}"),
    ("a.rs", "fn f() { g((1,)) }", "fn f() { g((1)) }"),
    ("b.rs", "#[inline]\nfn f() {}", "#[inline(never)]\nfn f() {}"),
    ("c.rs", "fn f() { let c = || { a(); b() }; }", "fn f() { let c = || a(); b(); }"),
    ("a.go", "package a\nfunc f() {}", "package a\n//go:noinline\nfunc f() {}"),
    ("a.py", "def f():\n  for a in b:\n    g()\n  h()\n",
     "def f():\n  for a in b:\n    g()\n    h()\n"),
    ("b.py", "def f():\n  return (a + b) * c\n", "def f():\n  return a + b * c\n"),
    ("c.py", "def f():\n  g((a, b))\n", "def f():\n  g(a, b)\n"),
    ("d.py", "def f():\n  return (a,)\n", "def f():\n  return (a)\n"),
    ("e.py", "def f():\n  return '{a}'\n", "def f():\n  return f'{a}'\n"),
    ("f.py", "@cache\ndef f():\n  return 1\n", "def f():\n  return 1\n"),
    ("g.py", "def f():\n  return (-a).b\n", "def f():\n  return -a.b\n"),
    ("A.java", "class A { void f() {} }", "class A { synchronized void f() {} }"),
    ("a.js", "function f() { return g() }", "function f() { return\n g() }"),
    ("b.js", "function f() { return `a b` }", "function f() { return `a  b` }"),
    ("c.js", "function f() { return ' ' }", "function f() { return '' }"),
    ("a.ts", "async function f() { (await a).b }", "async function f() { await a.b }"),
]


def unmark(marked):
    """Returns the text and a (name, first line, last line) for each function."""
    lines, functions, unended = [], [], []
    for number, line in enumerate(dedent(marked).splitlines(), 1):
        code, *marks = line.split(" @")
        lines.append(code.rstrip())
        for mark in map(str.strip, marks):
            if mark:
                unended.append(len(functions))
                functions.append((mark.replace("·", " "), number))
            else:
                functions[unended.pop()] += (number,)
    return "\n".join(lines) + "\n", functions


class Languages(Case):
    def setUp(self):
        super().setUp()
        self.repo = Repository(self.work / "repo")
        self.repo.commit(MANIFESTS)

    def changes_of(self, files):
        self.repo.commit(files)
        return self.ask("changes", "--repo", self.repo.path, "HEAD~1", "HEAD")

    def test_functions_have_qualified_names_and_whole_texts(self):
        sources = {path: unmark(marked) for path, marked in SOURCES.items()}
        found = self.changes_of({path: text for path, (text, _) in sources.items()})["functions"]
        for path, (text, expected) in sources.items():
            with self.subTest(path):
                here = [change for change in found if change["path"] == path]
                self.assertEqual([(c["function"], *c["span_after"]) for c in here], expected)
                for change, (_, first, last) in zip(here, expected):
                    lines = "\n".join(text.splitlines()[first - 1:last])
                    if first < last:
                        self.assertEqual(change["source_after"], lines)
                    self.assertIn(change["source_after"], lines)
        self.assertEqual({change["language"] for change in found},
                         {"c", "cpp", "rust", "go", "python", "java", "javascript", "typescript"})

    def test_an_edit_belongs_to_its_function_even_inside_a_closure(self):
        sources = {path: unmark(marked) for path, marked in SOURCES.items()}
        self.repo.commit({path: text for path, (text, _) in sources.items()})
        for at in range(max(len(functions) for _, functions in sources.values())):
            texts = {path: re.sub(rf"\b10([0-{at}])\b", r"20\1", text)
                     for path, (text, _) in sources.items()}
            changes = self.changes_of(texts)
            self.assertEqual(
                [(c["path"], c["function"], c["kind"]) for c in changes["functions"]],
                [(path, functions[at][0], "modified")
                 for path, (_, functions) in sorted(sources.items()) if at < len(functions)])
            self.assertEqual(changes["outside"], [])

    def test_comments_and_layout_are_no_change(self):
        added = self.changes_of({path: before for path, before, _ in SAME})
        self.assertEqual(len(added["functions"]), len(SAME))
        changes = self.changes_of({path: after for path, _, after in SAME})
        self.assertEqual((changes["functions"], changes["outside"]), ([], []))

    def test_what_only_looks_like_layout_is_a_change(self):
        self.repo.commit({path: before for path, before, _ in DIFFERENT})
        changes = self.changes_of({path: after for path, _, after in DIFFERENT})
        self.assertEqual([(change["path"], change["kind"]) for change in changes["functions"]],
                         sorted((path, "modified") for path, _, _ in DIFFERENT))

    def test_line_ends_and_encodings_are_no_change(self):
        texts = {path: unmark(marked)[0] for path, marked in SOURCES.items()}
        self.repo.commit(texts)
        for end, encoding in [("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\n", "utf-16")]:
            changes = self.changes_of({path: text.replace("\n", end).encode(encoding)
                                       for path, text in texts.items()})
            self.assertEqual((changes["functions"], changes["outside"]), ([], []), encoding)

    def test_a_syntax_error_spares_the_other_c_functions(self):
        text = "int f(void) { return 1; }\nint g(void) { @ # ) ; }\nint h(void) { return 2; }\n"
        self.repo.commit({"a.c": text})
        changes = self.changes_of({"a.c": text.replace("2", "3")})
        self.assertEqual([change["function"] for change in changes["functions"]], ["h"])
