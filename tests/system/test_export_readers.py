"""DuckDB reads all three formats to the rows that Python reads from the JSON Lines."""
import json
import subprocess
import unittest

from duckdb_program import duckdb_command, find_duckdb
from export_case import FORMATS, ExportCase, record
from stored_tuples import side

TEXTS = ("=HYPERLINK(\"x\")", "+1", "-1", "@a", "'quoted'", "''", "\tindented", "", "null", "1",
         "a,b;\"c\"\r\nd\\", "caf\u00e9 \u2028 \U0001f525", "\uff1d1", "\x01\x1b[0m", "\\N")


class Readers(ExportCase):
    def setUp(self):
        find_duckdb()
        super().setUp()

    def query(self, sql):
        out = self.work / "result.json"
        done = subprocess.run(duckdb_command(f"COPY ({sql}) TO '{out}' (FORMAT json, ARRAY)"),
                              capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(out.read_text())

    def read_all(self, *flags):
        """Returns the rows, and their types as Parquet states them."""
        jsonl, csv, parquet = (self.export(f"rows.{name}", *flags) for name in FORMATS)
        expected = [json.loads(line) for line in jsonl.read_text().splitlines()]
        types = {column["column_name"]: column["column_type"]
                 for column in self.query(f"FROM (DESCRIBE FROM '{parquet}')")}
        in_csv = {name: kind.rstrip("[]") for name, kind in types.items()}
        restored = ", ".join(
            f"""regexp_replace("{name}", '^''', '') AS "{name}" """ if kind == "VARCHAR" else
            f'"{name}"::JSON::VARCHAR[] AS "{name}"' if kind == "VARCHAR[]" else f'"{name}"'
            for name, kind in types.items())
        times = ", ".join(f"""strftime("{name}", '%Y-%m-%dT%H:%M:%SZ') AS "{name}" """
                          for name, kind in types.items() if kind.startswith("TIMESTAMP"))
        for sql in (f"FROM '{parquet}'", f"FROM read_json('{jsonl}', columns = {types})",
                    f"SELECT {restored} FROM read_csv('{csv}', types = {in_csv}, "
                    "allow_quoted_nulls = false)"):
            with self.subTest(sql[-60:]):
                self.assertEqual(self.query(f"SELECT * REPLACE ({times}) FROM ({sql})"), expected)
        return expected, types

    def test_awkward_tuples(self):
        self.store(*(record(f"f{n}", n + 1, change=(n % 3 - 1) / 300, final=n % 2 == 0,
                            sides=(side(text, text, text) if n % 4 else None, side(text, text * 2)),
                            described={"new_callees": TEXTS[:n], "authors": [text]})
                     for n, text in enumerate(TEXTS)),
                   record("unknown", 20, cv_before=None, samples_before=None, delta_gcpu=None))
        rows, types = self.read_all("--include-filtered", "--authors")
        self.assertEqual([row["function"] for row in rows], [*TEXTS, "unknown"])
        self.assertEqual([types[name] for name in ("timestamp", "commits", "diff", "lines_added",
                                                   "delta_gcpu", "final")],
                         ["TIMESTAMP WITH TIME ZONE", "VARCHAR[]", "VARCHAR", "BIGINT", "DOUBLE",
                          "BOOLEAN"])

    def test_no_tuples(self):
        self.store(record("f"))
        rows, types = self.read_all("--path", "elsewhere")
        self.assertEqual((rows, types["label"]), ([], "VARCHAR"))

    def test_series(self):
        self.load("main;=pay 10\nmain;list 30\n", "--hz", 10)
        rows, _ = self.read_all("series")
        self.assertEqual([row["function"] for row in rows], ["=pay", "list", "main"])

    def test_a_large_file_has_several_row_groups_that_can_be_skipped(self):
        source = "generated_statement(with, arguments);" * 3000
        self.store(*(record(f"f{n}", n + 1, change=n / 1e6, sides=(None, side(f"f{n}", source)))
                     for n in range(400)))
        path = self.export("rows.parquet", "--include-filtered")
        chunks = self.query("SELECT compression, stats_min_value, stats_max_value FROM "
                            f"parquet_metadata('{path}') WHERE path_in_schema = 'timestamp'")
        self.assertGreater(len(chunks), 1)
        self.assertEqual({chunk["compression"] for chunk in chunks}, {"ZSTD"})
        self.assertLess(chunks[0]["stats_max_value"], chunks[1]["stats_min_value"])
        for where, first in ("true", 0), ("delta_normalised >= 0.00039", 390):
            self.assertEqual(self.query(f"SELECT function, length(source_after) AS size "
                                        f"FROM '{path}' WHERE {where}"),
                             [{"function": f"f{n}", "size": len(source)}
                              for n in range(first, 400)])


if __name__ == "__main__":
    unittest.main()
