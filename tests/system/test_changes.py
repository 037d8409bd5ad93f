"""`stackshift changes` over real git histories: renames, moves, merges, odd files, bad input."""
import os
import subprocess

from harness import Case, Repository


def function(name, seed=1, extra=""):
    """Long enough to be recognised under another name; seed sets it apart from others."""
    body = "".join(f"\ttotal_{seed} += step_{seed}_{i}(in_{seed}[{i}]);\n" for i in range(8))
    return f"int {name}(int *in_{seed})\n{{\n{body}{extra}\treturn total_{seed};\n}}\n"


class History(Case):
    def setUp(self):
        super().setUp()
        self.repo = Repository(self.work / "repo")

    def changes(self, old="HEAD~1", new="HEAD", *options):
        return self.ask("changes", "--repo", self.repo.path, old, new, *options)

    def summary(self, *revisions, fields=("kind", "previous_function", "function", "path")):
        return [tuple(change[field] for field in fields)
                for change in self.changes(*revisions)["functions"]]

    def commits(self, *revisions):
        return dict(self.summary(*revisions, fields=("function", "commits")))


class Functions(History):
    def test_a_change_has_both_texts_and_a_diff_with_the_files_line_numbers(self):
        before, after = function("parse"), function("parse", extra="\tslow();\n")
        old = self.repo.commit({"a.c": function("keep", 2) + before})
        new = self.repo.commit({"a.c": "// Parsing.\n" + function("keep", 2) + after})
        self.assertEqual(self.changes("HEAD~1", "main", "--context", 1), {
            "old": old, "new": new, "outside": [], "functions": [{
                "function": "parse", "parameters": "(int *in_1)", "path": "a.c", "language": "c",
                "kind": "modified", "edited": True, "previous_function": "parse",
                "previous_path": "a.c", "span_before": [13, 24], "span_after": [14, 26],
                "lines_added": 1, "lines_removed": 0, "commits": [new],
                "source_before": before.rstrip(), "source_after": after.rstrip(),
                "diff": "--- a/a.c\n+++ b/a.c\n@@ -22,2 +23,3 @@ parse\n"
                        " \ttotal_1 += step_1_7(in_1[7]);\n+\tslow();\n \treturn total_1;\n"}]})
        text = self.stackshift("changes", "HEAD~1", "HEAD", "--diff", cwd=self.repo.path).stdout
        self.assertRegex(text, rf"modified +parse +a.c:14 +\+1 -0 +{new[:10]}\n")
        self.assertIn("\n+\tslow();\n", text)

    def test_unlike_functions_are_added_and_removed(self):
        self.repo.commit({"a.c": function("old", 1)})
        self.repo.commit({"a.c": function("new", 2)})
        self.assertEqual(self.summary(), [("added", None, "new", "a.c"),
                                          ("removed", "old", "old", "a.c")])

    def test_moving_is_no_change(self):
        a, b, c = function("a", 1), function("b", 2), function("c", 3)
        self.repo.commit({"one.c": a + b, "two.c": c})
        self.repo.commit({"one.c": None, "lib/first.c": b, "two.c": a + c})
        changes = self.changes()
        self.assertEqual((changes["functions"], changes["outside"]), ([], []))

    def test_renames_and_moves_are_followed_with_or_without_an_edit(self):
        self.repo.commit({"a.c": function("a", 1) + function("b", 2) + function("c", 3)})
        self.repo.commit({"a.c": function("x", 1) + function("y", 2, "\tslow();\n"),
                          "b.c": function("c", 3, "\tslow();\n")})
        self.assertEqual(
            self.summary(fields=("previous_function", "function", "previous_path", "path",
                                 "edited")),
            [("a", "x", "a.c", "a.c", False), ("b", "y", "a.c", "a.c", True),
             ("c", "c", "a.c", "b.c", True)])

    def test_a_file_moved_to_another_package_renames_its_functions(self):
        text = "package cart\nfunc Total() int { return 1 }\n"
        self.repo.commit({"go.mod": "module shop\n", "cart/a.go": text})
        self.repo.commit({"cart/a.go": None, "internal/cart/a.go": text})
        self.assertEqual(self.summary(fields=("previous_function", "function", "edited")),
                         [("shop/cart.Total", "shop/internal/cart.Total", False)])

    def test_overloads_and_static_twins_stay_apart(self):
        text = "int f(int a) { return 1; }\nint f(char *a) { return 2; }\n"
        self.repo.commit({"a.cc": text, "b.cc": text})
        first = self.repo.commit({"b.cc": text.replace("2", "3")})
        second = self.repo.commit({"a.cc": text.replace("1", "4")})
        self.assertEqual(self.summary("HEAD~2", fields=("path", "parameters", "commits")),
                         [("a.cc", "(int a)", [second]), ("b.cc", "(char *a)", [first])])

    def test_changes_outside_functions_name_what_they_define(self):
        files = {"a.h": "#define BUCKETS 64\n#define OTHER 1\n", "b.py": "LIMIT = 64\nOTHER = 1\n",
                 "c.go": "package c\nconst (\n\tsize = 64\n\tother = 1\n)\n",
                 "d.c": "int other;\nint table[] = {\n\t1,\n\t64,\n};\n", "Makefile": "N = 64\n"}
        self.repo.commit(files)
        new = self.repo.commit({path: text.replace("64", "8") for path, text in files.items()})
        changes = self.changes()
        self.assertEqual(changes["functions"], [])
        self.assertEqual([(c["path"], c["source"], c["names"], c["commits"])
                          for c in changes["outside"]],
                         [("Makefile", False, [], [new]), ("a.h", True, ["BUCKETS"], [new]),
                          ("b.py", True, ["LIMIT"], [new]), ("c.go", True, ["size"], [new]),
                          ("d.c", True, ["table"], [new])])

    def test_only_what_takes_a_new_meaning_counts_as_defined(self):
        text = ("#define WRAP(x) \\\n\tcall(x, 64)\nint declared(char a[64]);\n"
                "enum mode {\n\tSLOW,\n\tFAST = 64,\n};\nstruct map {\n\tint slots[64];\n};\n")
        self.repo.commit({"a.h": text, "A.java": "class A {\n int size = 64;\n}"})
        self.repo.commit({"a.h": text.replace("64", "8") + "#define CHECKS\nint added;\n",
                          "A.java": "class A {\n int size = 8;\n int added;\n}"})
        self.assertEqual([change["defines"] for change in self.changes()["outside"]],
                         [["size"], ["WRAP", "FAST", "slots", "CHECKS"]])

    def test_odd_files_do_no_harm(self):
        self.repo.commit({"binary.c": function("f")})
        (self.repo.path / "link.c").symlink_to("binary.c")
        self.repo.commit({"binary.c": b"\0\1\2", "empty.py": "",
                          "latin\n1.c": b'int g() { puts("caf\xe9\x1b[2J"); }',
                          "deep.js": "function d() { return " + "-(" * 20000 + "1" + ")" * 20000
                                     + " }"})
        changes = self.changes()
        self.assertEqual([change["function"] for change in changes["functions"]], ["d", "g"])
        self.assertEqual([change["path"] for change in changes["outside"]], ["binary.c", "link.c"])
        self.assertNotIn("\x1b", self.stackshift("changes", "--repo", self.repo.path, "HEAD~1",
                                                 "HEAD", "--diff").stdout)

    def test_a_submodule_that_moves_is_a_change(self):
        first = self.repo.commit({})
        for target in (first, self.repo.commit({})):
            self.repo.git("update-index", "--add", "--cacheinfo", f"160000,{target},vendor/lib")
            self.repo.git("commit", "-m", "Move the library")
        self.assertEqual([change["path"] for change in self.changes()["outside"]], ["vendor/lib"])


class Commits(History):
    def setUp(self):
        super().setUp()
        self.base = self.edit()

    def edit(self, a="", b="", **more):
        return self.repo.commit({"a.c": function("a", 1, a) + function("b", 2, b), **more})

    def test_commits_are_followed_through_a_rename_and_comments_do_not_count(self):
        first = self.edit(a="\tone();\n")
        self.edit(a="\tone(); // Why.\n")
        second = self.repo.commit({"a.c": function("z", 1, "\tone();\n") + function("b", 2)})
        self.assertEqual(self.commits(self.base), {"z": [first, second]})

    def test_a_change_that_is_reverted_in_the_range_is_none(self):
        self.edit(a="\tone();\n")
        self.edit()
        self.assertEqual(self.commits(self.base), {})

    def test_a_merged_branch_answers_for_its_own_changes(self):
        ours = self.edit(a="\tone();\n")
        self.repo.git("checkout", "-b", "side", self.base)
        theirs = self.edit(b="\ttwo();\n")
        self.repo.git("checkout", "main")
        self.repo.git("merge", "side")
        self.assertEqual(self.commits(self.base), {"a": [ours], "b": [theirs]})

    def test_a_merge_answers_for_what_it_resolved(self):
        ours = self.edit(a="\tone();\n")
        self.repo.git("checkout", "-b", "side", self.base)
        theirs = self.edit(a="\ttwo();\n", b="\ttwo();\n")
        self.repo.git("checkout", "main")
        with self.assertRaises(subprocess.CalledProcessError):
            self.repo.git("merge", "side")
        merge = self.edit(a="\tthree();\n", b="\ttwo();\n")
        commits = self.commits(self.base)
        self.assertCountEqual(commits["a"], [ours, theirs, merge])
        self.assertEqual(commits["b"], [theirs])

    def test_neither_revision_need_descend_from_the_other(self):
        hotfix = self.edit(a="\tone();\n")
        self.repo.git("checkout", "-b", "next", self.base)
        feature = self.edit(b="\ttwo();\n")
        self.assertEqual(self.commits(hotfix, feature), {"a": [hotfix], "b": [feature]})
        self.assertEqual(self.commits(hotfix, self.base), {"a": [hotfix]})

    def test_tags_bare_repositories_and_inner_folders(self):
        new = self.edit(a="\tone();\n", **{"docs/a": ""})
        self.repo.git("tag", "-a", "-m", "Release", "v1", self.base)
        self.repo.git("clone", "--bare", ".", self.work / "bare.git")
        self.repo.git("worktree", "add", self.work / "linked")
        for path in (self.work / "bare.git", self.work / "linked", self.repo.path / "docs"):
            changes = self.ask("changes", "--repo", path, "v1", new[:8])
            self.assertEqual((changes["old"], changes["new"]), (self.base, new))

    def test_a_repository_is_known_by_a_path_that_opens_it_again(self):
        unmarked, inner = self.work / "unmarked", self.repo.path / "inner"
        for path in (unmarked, inner):
            self.repo.git("clone", "--bare", ".", path)
            (path / "config").unlink()
        self.repo.git("worktree", "add", self.work / "linked")
        for given, known in [(unmarked, unmarked), (inner, inner), (self.work / "linked",) * 2,
                             (self.repo.path / ".git", self.repo.path)]:
            self.assertIn(f"{known.resolve()} has no commit",
                          self.refused("changes", "--repo", given, "HEAD", "v9"))

    def test_bad_revisions_and_repositories_are_named(self):
        for repo, revision, message in [
                (self.repo.path, "f" * 40, f"has no commit '{'f' * 40}'"),
                (self.repo.path, "v9", "has no commit 'v9'"),
                (self.repo.path, "HEAD:a.c", "is not a commit"),
                (self.work / "absent", "HEAD", "absent: No such file"),
                (self.work, "HEAD", "is not a git repository")]:
            self.assertIn(message, self.refused("changes", "--repo", repo, "HEAD", revision))

    def clone(self, *options):
        self.repo.git("config", "uploadpack.allowFilter", "true")
        self.repo.git("clone", *options, self.repo.path.as_uri(), self.work / "clone")
        return self.work / "clone"

    def test_a_shallow_clone_serves_what_it_has_and_says_what_it_lacks(self):
        self.repo.git("tag", "v1")
        *_, last = [self.edit(a=f"\tcall({n});\n") for n in range(4)]
        clone = self.clone("--depth", 2)
        inside = self.ask("changes", "--repo", clone, "HEAD~1", "HEAD")
        self.assertEqual([change["commits"] for change in inside["functions"]], [[last]])
        for revision in (self.base, "HEAD~3"):
            self.assertRegex(self.refused("changes", "--repo", clone, revision, "HEAD"),
                             "shallow clone.*git fetch --unshallow")
        self.repo.git("-C", clone, "fetch", "--depth", 1, "origin", "tag", "v1")
        across = self.stackshift("changes", "--repo", clone, "v1", "HEAD")
        self.assertRegex(across.stdout, r"modified +a ")
        self.assertRegex(across.stderr, "commits are not listed.*shallow clone")

    def test_a_partial_clone_says_what_it_lacks(self):
        self.edit(a="\tone();\n")
        clone = self.clone("--filter=blob:none", "--bare")
        # libgit2 1.5 leaks while it opens a repository that has extensions.
        done = self.stackshift("changes", "--repo", clone, "HEAD~1", "HEAD", code=2,
                               env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        self.assertIn("partial clone", done.stderr)
