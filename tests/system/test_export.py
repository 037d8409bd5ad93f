"""Stored tuples, from the flags of `stackshift export` to the bytes that it writes."""
import hashlib
import json
import re
import resource
import signal
import unittest

from collector import Collector
from export_case import FORMATS, NEW, OLD, ExportCase, manifest_of, record
from harness import ROOT
from stored_tuples import DAY, START, measures, put, side

UNFIT = (record("rare", samples_before=3, samples_after=4), record("wild", cv_after=0.9),
         record("moved", change=0.005, excuse="cost_shift"), record("vague", error=0.01))


class Rows(ExportCase):
    def test_a_row_has_what_was_stored(self):
        self.store(record("f", change=0.004, new_callees_gcpu=0.03, was_rolled_back=True,
                          described={"commits": ["a1", "b2"], "new_callees": ["slow"]}))
        (row,) = self.rows("--context", 1)
        stored = measures(0, change=0.004, new_callees_gcpu=0.03, was_rolled_back=True)
        del stored["time"], stored["excuse"]
        self.assertEqual(row, stored | {
            "feedback": None, "feedback_at": None, "files_changed": 3,
            "id": "shop-1-f", "timestamp": "2026-01-02T00:00:00Z", "service": "shop",
            "release": "r1", "previous_release": "r0", "commit": f"{1:040}",
            "previous_commit": f"{0:040}", "commits": ["a1", "b2"], "function": "f",
            "path": "src/cart.c", "line": 10, "previous_function": "f",
            "previous_path": "src/cart.c", "language": "c", "kind": "modified",
            "source_before": OLD, "source_after": NEW, "lines_added": 1, "lines_removed": 1,
            "diff": "--- a/src/cart.c\n+++ b/src/cart.c\n@@ -21,3 +21,3 @@ f\n"
                    " \tstep(9);\n-\tstep(10);\n+\tslow(10);\n \tstep(11);\n",
            "new_callees": ["slow"], "is_rename": False, "is_rollback": False,
            "has_several_commits": True, "measured_until": "2026-01-03T00:00:00Z",
            "label": "regression", "filtered": None, "split": "train"})

    def test_context_is_seven_lines_unless_set(self):
        self.store(record("f"))
        for flags, lines in ((), 14), (("--context", 0), 0), (("--context", 10**15), 22):
            self.assertEqual(self.rows(*flags)[0]["diff"].count("\n "), lines)

    def test_kinds_of_change(self):
        self.store(record("new", sides=(None, side("new", NEW))),
                   record("gone", sides=(side("gone", OLD), None)),
                   record("b", sides=(side("a", OLD), side("b", OLD)),
                          described={"is_edited": False}),
                   record("d", sides=(side("c", OLD), side("d", NEW))))
        rows = {row["function"]: row for row in self.rows()}
        self.assertEqual({name: (row["kind"], row["is_rename"], row["previous_function"])
                          for name, row in rows.items()},
                         {"new": ("added", False, None), "gone": ("removed", False, "gone"),
                          "b": ("renamed", True, "a"), "d": ("modified", True, "c")})
        self.assertEqual((rows["new"]["source_before"], rows["gone"]["source_after"]), (None, None))
        self.assertTrue(rows["new"]["diff"].startswith("--- /dev/null\n"))

    def test_only_a_change_of_cost_has_a_cause(self):
        self.store(record("same"), record("slower", change=0.004), record("faster", change=-0.004),
                   record("caller", change=0.004, is_cause=False))
        self.assertEqual(self.column("is_cause"),
                         {"same": None, "slower": True, "faster": True, "caller": False})

    def test_the_threshold_and_the_cut_off_are_settable(self):
        self.store(record("f", change=0.004, cv_after=0.4))
        self.assertEqual(self.column("label"), {"f": "regression"})
        self.assertEqual(self.column("label", "--threshold", "1%"), {"f": "benign"})
        self.assertEqual(self.column("filtered", "--max-cv", 0.3, "--include-filtered"),
                         {"f": "unstable"})

    def test_authors_leave_only_on_request(self):
        self.store(record("f"))
        self.assertNotIn("Builder", json.dumps(self.rows()))
        self.assertEqual(self.column("authors", "--authors"),
                         {"f": ["Builder <builder@example.invalid>"]})

    def test_the_manual_explains_every_column(self):
        self.store(record("f"))
        named = re.findall(r"`(\w+)`", (ROOT / "docs/dataset.md").read_text())
        columns = {*self.rows("--authors")[0], *self.rows("series")[0]}
        self.assertEqual(columns - set(named), set())


class Choosing(ExportCase):
    def test_unfit_rows_are_counted_and_left_out(self):
        self.store(record("fit"), *UNFIT)
        done = self.stackshift("export", "--data", self.data)
        self.assertEqual(json.loads(done.stdout)["function"], "fit")
        self.assertIn("exported 1 of 5 tuples", done.stderr)
        self.assertIn("removed: 1 too_few_samples, 1 unstable, 1 cost_shift, 1 inconclusive",
                      done.stderr)
        self.assertEqual(self.column("filtered", "--include-filtered"),
                         {"fit": None, "rare": "too_few_samples", "wild": "unstable",
                          "moved": "cost_shift", "vague": "inconclusive"})
        self.assertIsNone(self.column("label", "--include-filtered")["rare"])

    def test_each_flag_chooses_its_rows_and_none_moves_the_split(self):
        self.store(record("a", 1), record("b", 2, "mail"), record("c", 3, path="lib/[id].js"),
                   record("d", 4, path="src/cartography/map.c", final=False),
                   record("e", 5, path="src/cart/add.c"))
        splits = self.column("split")
        self.assertEqual(list(splits.values()), ["train"] * 4 + ["test"])
        for flags, names, reason in (
                (("--service", "mail"), "b", "other_service"),
                (("--since", START + 4 * DAY), "de", "other_time"),
                (("--until", START + 4 * DAY), "abc", "other_time"),
                (("--changed-since", START + 4 * DAY), "cde", "unchanged"),
                (("--final-only",), "abce", "provisional"),
                (("--path", "./src/cart/"), "e", "other_path"),
                (("--path", "lib/[id].js", "--path", "*/map.c"), "cd", "other_path")):
            with self.subTest(flags):
                path = self.export("rows.jsonl", *flags)
                rows = map(json.loads, path.read_text().splitlines())
                self.assertEqual({row["function"]: row["split"] for row in rows},
                                 {name: splits[name] for name in names})
                removed = manifest_of(path)["counts"]["removed"]
                self.assertEqual({key: count for key, count in removed.items() if count},
                                 {reason: 5 - len(names)})

    def test_a_release_is_never_on_both_sides(self):
        self.store(record("a", 1), *(record(name, 2) for name in "bcdefg"), record("h", 3))
        for value, test in ("0.4", "bcdefgh"), ("60%", "h"), ("2026-01-03", "bcdefgh"), ("1", ""):
            splits = self.column("split", "--split-at", value)
            self.assertEqual("".join(name for name in splits if splits[name] == "test"), test)

    def test_slips_are_refused(self):
        self.store(record("f"))
        for flags, words in ((("--service", "shpo"), "no service is named 'shpo'"),
                             (("--format", "xlsx"), "jsonl, csv, parquet"),
                             (("--split-at", "80"), "neither a fraction"),
                             (("--since", "1d", "--until", "2d"), "later than --since"),
                             (("-o", self.work / "absent/x.csv"), "cannot write")):
            self.assertIn(words, self.refused("export", "--data", self.data, *flags))


class Files(ExportCase):
    def setUp(self):
        super().setUp()
        # Enough for every thread to have several turns.
        self.records = [record(f"f{n}", n % 7 + 1) for n in range(3000)] + list(UNFIT)
        self.store(*self.records)

    def listing(self):
        return {path.name: path.read_bytes() for path in self.work.glob("out*")}

    def test_the_same_request_gives_the_same_bytes_by_every_way(self):
        collector = Collector(self)
        for name in FORMATS:
            path = self.export(f"out.{name}", "--context", 2)
            content, manifest = path.read_bytes(), manifest_of(path)
            self.assertEqual([manifest[key] for key in ("format", "rows", "bytes", "sha256")],
                             [name, 3000, len(content), hashlib.sha256(content).hexdigest()])
            self.assertEqual((manifest["schema_version"], manifest["settings"]["context"]), (1, 2))

            put(self.data, reversed(self.records))
            done = self.stackshift("export", "--collector", collector.url, "--context", 2,
                                   "-o", path)
            self.assertIn("1 unstable", done.stderr)
            self.assertEqual((path.read_bytes(), manifest_of(path)), (content, manifest))

            reply = collector.get("/api/v1/export", format=name, context=2)
            self.assertEqual(reply.body, content)
            self.assertEqual(json.loads(reply.headers["Stackshift-Manifest"]), manifest)
        self.assertEqual(collector.get("/api/v1/export", format="xlsx").status, 400)

    def test_rows_come_in_order(self):
        keys = [(row["timestamp"], row["id"]) for row in self.rows()]
        self.assertEqual(keys, sorted(set(keys)))

    def test_the_flag_outranks_the_extension(self):
        self.assertTrue(self.export("out.CSV").read_bytes().startswith(b"id,timestamp,"))
        done = self.stackshift("export", "--data", self.data, "-o", self.work / "out.parqet")
        self.assertIn("so it gets JSON Lines", done.stderr)
        self.assertTrue((self.work / "out.parqet").read_bytes().startswith(b'{"id":'))
        self.assertTrue(self.export("out.csv", "--format", "parquet").read_bytes()
                        .startswith(b"PAR1"))

    def test_a_tuple_that_cannot_be_read_leaves_the_old_file(self):
        path = self.export("out.parquet")
        before = self.listing()
        *key, stored = record("late", 4)
        for content, words in ((stored | {"version": 2}, "has version 2, but this stackshift"),
                               (stored | {"before": None, "after": None}, "is damaged"),
                               (json.dumps(stored)[:200], "is damaged")):
            put(self.data, [(*key, content)])
            self.assertRegex(self.refused("export", "--data", self.data, "-o", path),
                             f"tuple shop-4-late .*{words}")
            self.assertEqual(self.listing(), before)

    def test_a_failed_write_leaves_the_old_file(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        path = self.export("out.jsonl", "--until", START + 2 * DAY)
        before = self.listing()
        done = self.stackshift("export", "--data", self.data, "-o", path, code=2,
                               preexec_fn=limit_files)
        self.assertIn("File too large", done.stderr)
        self.assertEqual(self.listing(), before)


class Series(ExportCase):
    def setUp(self):
        super().setUp()
        lines = ["path,time,duration,hz,service,release,host"]
        for minute in *range(40), 500:
            shop = self.write(f"{minute}.folded", f"main;pay {10 + minute}\nmain;list 30\n")
            lines += [f"{shop},{START + 60 * minute},60,10,shop,r{minute // 25},web-{host}"
                      for host in (1, 2)]
        mail = self.write("mail.folded", "main;send 120\n")
        lines.append(f"{mail},{START},60,10,mail,r0,web-1")
        self.stackshift("import", "--data", self.data, "--manifest",
                        self.write("manifest.csv", "\n".join(lines)))

    def test_a_step_has_a_row_for_each_function(self):
        rows = self.rows("series", "--until", START + 60)
        self.assertEqual([[row[key] for key in ("service", "function", "gcpu", "share",
                                                "self_share", "cores", "samples")] for row in rows],
                         [["mail", "main", 0.6, 1, 0, 0.2, 120],
                          ["mail", "send", 0.6, 1, 1, 0.2, 120],
                          ["shop", "list", 0.3, 0.75, 0.75, 0.1, 60],
                          ["shop", "main", 0.4, 1, 0, 8 / 60, 80],
                          ["shop", "pay", 0.1, 0.25, 0.25, 2 / 60, 20]])

    def test_it_agrees_with_the_series_command_at_every_step(self):
        keys = ("time", "gcpu", "share", "cores", "samples")
        for step in "1m", "2m", "15m", "1d":
            flags = ("--service", "shop", "--step", step)
            points = self.ask("series", "--data", self.data, "--function", "pay", *flags)
            rows = [row for row in self.rows("series", *flags) if row["function"] == "pay"]
            self.assertEqual([row["time"] for row in rows], [point["time"] for point in points])
            for row, point in zip(rows, points):
                for key in keys[1:]:
                    self.assertAlmostEqual(row[key], point[key], 6)

    def test_no_step_is_cut(self):
        whole = self.rows("series", "--step", "10m", "--service", "shop")
        self.assertEqual(self.rows("series", "--step", "10m", "--service", "shop",
                                   "--since", START + 60, "--until", START + 1260), whole[3:9])
        self.assertIn("multiple of the data's base step",
                      self.refused("export", "series", "--data", self.data, "--step", 90))

    def test_a_collector_serves_the_same_file(self):
        path = self.export("series.parquet", "series")
        self.assertEqual(manifest_of(path)["rows"], 41 * 3 + 2)
        self.assertEqual(Collector(self).get("/api/v1/export-series", format="parquet").body,
                         path.read_bytes())


if __name__ == "__main__":
    unittest.main()
