"""Every compiler, linker and layout gives the names that the programs say they have."""
import glob
import re

from harness import PLAIN_STACKSHIFT
from named_programs import (SOURCES, NamesCase, compare_with_llvm, marks, outermost,
                            random_addresses, tool)


class C(NamesCase):
    def check(self, *flags, compiler="gcc"):
        with self.subTest(compiler=compiler, flags=flags):
            program = self.build_c(*flags, compiler=compiler)
            self.assert_named(program, marks(program))

    def test_compilers_and_dwarf_versions(self):
        for compiler in ("gcc", "clang"):
            for flags in ("-gdwarf-4", "-gdwarf-5", "-g1", "-g -gz", "-g -gsplit-dwarf"):
                self.check(*flags.split(), compiler=compiler)

    def test_sections_compressed_with_zstd(self):
        self.check("-g", "-Wl,--compress-debug-sections=zstd")

    def test_link_time_optimisation(self):
        self.need("ld.lld")
        self.check("-g", "-flto")
        self.check("-g", "-flto", "-fuse-ld=lld", compiler="clang")

    def test_layouts(self):
        self.need("ld.lld")
        for flags in ("-static", "-static-pie", "-no-pie", "-fuse-ld=lld", "-fuse-ld=lld -static",
                      "-no-pie -Wl,-Ttext-segment=0x7000000", "-Wl,-z,noseparate-code",
                      "-fuse-ld=lld -no-pie -Wl,--image-base=0x30000000",
                      "-ffunction-sections -Wl,--gc-sections,-z,noseparate-code"):
            self.check("-g", *flags.split())

    def test_musl(self):
        self.check("-g", "-static", compiler="musl-gcc")

    def test_bolt(self):
        bolts = sorted(glob.glob("/usr/lib/llvm-*/bin/llvm-bolt"))
        if not bolts:
            self.skipTest("llvm-bolt is not installed")
        program = self.build_c("-gdwarf-4", "-Wl,--emit-relocs", compiler="clang")
        tool(bolts[-1], program, "-o", self.work / "bolted", "--update-debug-sections")
        places = marks(self.work / "bolted")
        self.assertTrue(places.keys().isdisjoint(marks(program)))
        self.assert_named(self.work / "bolted", places)

    def test_symbols_alone_fold_the_suffixes_of_gcc(self):
        program = self.build_c()
        symbols = tool("nm", program)
        self.assertIn("audit.cold", symbols)
        self.assertIn("discount.constprop", symbols)
        self.assert_named(program, outermost(marks(program)))

    def test_file_and_first_line(self):
        line = (SOURCES / "shop.c").read_text().splitlines().index("static INLINED void tax(void)")
        for compiler in ("gcc", "clang"):
            for version in ("-gdwarf-4", "-gdwarf-5"):
                program = self.build_c(version, compiler=compiler)
                places = {place: offset for offset, place in marks(program).items()}
                (frames,) = self.frames(program, [places["checkout;price;tax"]]).values()
                self.assertEqual((frames[2]["file"], frames[2]["line"]),
                                 (str(SOURCES / "shop.c"), line + 1))

    def test_one_header_under_two_paths_and_a_prefix_map(self):
        for folder in ("include", "copy", "src", "out"):
            (self.work / folder).mkdir()
        for unit, folder in (("a", "include"), ("b", "copy")):
            (self.work / folder / "twice.h").write_text(
                "__attribute__((noinline)) static int twice(int n) { return 2 * n; }")
            (self.work / f"src/{unit}.c").write_text(
                f'#include "../{folder}/twice.h"\nint {unit}(int n) {{ return twice(n) + 1; }}')
        root = self.work.resolve()
        tool("gcc", "-g", "-shared", f"-fdebug-prefix-map={root}=.", root / "src/a.c",
             root / "src/b.c", cwd=root / "out")
        library = root / "out/a.out"
        addresses = re.findall(r"(\w+) [tT] (?:a|twice)$", tool("nm", library), re.M)
        found = [place["frames"][0] for place in self.ask("symbols", library, *addresses)]
        self.assertEqual([(frame["function"], frame["variant"], frame["file"]) for frame in found],
                         [("a", None, "src/a.c"), *[("twice", None, "copy/twice.h")] * 2])

    def test_library_stubs(self):
        for flags in ((), ("-fuse-ld=lld",), ("-fcf-protection", "-Wl,-z,ibtplt")):
            program = self.build_c(*flags)
            stubs = dict(re.findall(r"^(\w+) <(\w+@plt)>:", tool("objdump", "-d", program), re.M))
            self.assertIn("fopen@plt", stubs.values())
            found = self.ask("symbols", program, *stubs)
            self.assertEqual([place["frames"][0]["function"] for place in found],
                             list(stubs.values()))

    def test_hidden_functions_do_not_take_the_name_of_an_exported_neighbour(self):
        program = self.build_c("-s", "-rdynamic")
        self.assert_named(program, {offset: place if place in ("main", "restock") else ""
                                    for offset, place in marks(program).items()})

    def test_a_real_program_is_named_as_llvm_names_it(self):
        self.need("llvm-symbolizer")
        addresses = random_addresses(PLAIN_STACKSHIFT, 10000)
        ours = self.stackshift("symbols", "--json", PLAIN_STACKSHIFT, "-", input=addresses).stdout
        theirs = tool("llvm-symbolizer", "--output-style=JSON", "--functions=short", "--obj",
                      PLAIN_STACKSHIFT, input=addresses)
        pairs = list(compare_with_llvm(ours, theirs))
        if not pairs:
            self.skipTest("stackshift was built without -g")
        self.assertGreater(sum(len(chain) > 2 for _, chain in pairs), 100)
        self.assertEqual([pair for pair in pairs if pair[0] != pair[1]], [])


class Cxx(NamesCase):
    def test_compilers_and_dwarf_versions(self):
        for compiler, flags in (("g++", "-gdwarf-4"), ("g++", "-gdwarf-5"), ("g++", "-g -flto"),
                                ("g++", "-gdwarf-4 -fdebug-types-section"),
                                ("clang++", "-gdwarf-4"), ("clang++", "-gdwarf-5")):
            with self.subTest(compiler=compiler, flags=flags):
                program = self.build_cxx(*flags.split(), compiler=compiler)
                self.assert_named(program, marks(program))

    def test_symbols_alone(self):
        for compiler in ("g++", "clang++"):
            program = self.build_cxx(compiler=compiler)
            self.assert_named(program, outermost(marks(program)))

    def test_line_tables_alone_keep_qualified_names(self):
        for compiler in ("g++", "clang++"):
            program = self.build_cxx("-g1", compiler=compiler)
            self.assert_named(program, {offset: place for offset, place in marks(program).items()
                                        if ";" not in place})


class Rust(NamesCase):
    def test_default_and_v0_mangling(self):
        for flags in ((), ("-Csymbol-mangling-version=v0",)):
            with self.subTest(flags=flags):
                program = self.build_rust("-g", *flags)
                places = marks(program)
                self.assert_named(program, places)
                tool("strip", "--strip-debug", program)
                self.assert_named(program, outermost(places))


class Go(NamesCase):
    def test_with_and_without_stripping(self):
        for flags in ((), ("-ldflags=-s -w",), ("-buildmode=pie", "-ldflags=-s -w")):
            with self.subTest(flags=flags):
                program = self.build_go(*flags)
                self.assert_named(program, marks(program))

    def test_stripped_and_linked_with_c(self):
        self.need("ld.lld")
        for mode, linker in (("exe", "bfd"), ("pie", "lld")):
            with self.subTest(mode=mode):
                program = self.build_go("-tags=with_c", f"-buildmode={mode}",
                                        f"-ldflags=-s -w -extldflags=-fuse-ld={linker}")
                self.assert_named(program, marks(program))

    def test_header_without_a_text_start(self):
        program = self.build_go("-ldflags=-s -w")
        places = marks(program)
        section = re.search(r"\.gopclntab +\w+ +\w+ +(\w+)", tool("readelf", "-SW", program))
        with program.open("r+b") as file:
            file.seek(int(section[1], 16) + 24)
            file.write(bytes(8))
        self.assert_named(program, places)

    def test_file_of_an_inlined_function(self):
        program = self.build_go("-ldflags=-s -w")
        for frames in self.frames(program, marks(program)).values():
            for frame in frames:
                file = "main.go" if frame["function"].startswith("main.") else "tax.v2/tax.go"
                self.assertEqual(frame["file"], str(SOURCES / "go" / file))
