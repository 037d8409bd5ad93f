"""`stackshift train` reads every export, and what other programs make of one, as the same rows."""
import csv
import gzip
import json
import subprocess

import planted
from duckdb_program import duckdb_command
from export_case import FORMATS, ExportCase, record
from stored_tuples import side
from training_case import TrainingCase

FLAGS = ("--trees", 5)


class Exports(ExportCase, TrainingCase):
    def setUp(self):
        super().setUp()
        records = []
        for number, row in enumerate(planted.rows(planted.costly_call, 200)):
            name = f"f{number}"
            sides = [side(name, row[f"source_{when}"], row["path"]) for when in ("before", "after")]
            records.append(record(name, number // 5 + 1, sides=sides, share=0.01 + number / 7e4,
                                  change=0.01 * (row["label"] == "regression")))
        self.store(*records)
        self.jsonl = self.export("tuples.jsonl")
        self.expected = self.model_of(self.jsonl, *FLAGS)

    def assert_same(self, path):
        self.assertTrue(self.model_of(path, *FLAGS) == self.expected, path.name)

    def rewrite(self, name, options, query="*"):
        path = self.work / name
        subprocess.run(duckdb_command(f"COPY (SELECT {query} FROM '{self.export('t.parquet')}') "
                                      f"TO '{path}' ({options})"), check=True, capture_output=True)
        return path

    def test_each_format_gives_the_same_model(self):
        report = self.ask("train", self.jsonl, *FLAGS, "--context", 1)
        self.assertEqual((report["parts"]["train"]["rows"], report["models"]["bow"]["roc_auc"]),
                         (120, 1))
        for name in FORMATS:
            self.assert_same(self.export(f"misnamed-{name}.txt", "--format", name))
        self.assertEqual(self.model_of("-", *FLAGS, input=self.jsonl.read_text()), self.expected)

    def test_as_editors_and_spreadsheets_save_them(self):
        lines = [json.dumps(json.loads(line)) for line in self.jsonl.read_text().splitlines()]
        saved = self.work / "saved"
        saved.write_text("\ufeff\r\n" + "\r\n\r\n".join(lines), newline="")
        self.assert_same(saved)
        with self.export("tuples.csv").open(newline="") as file:
            table = list(csv.reader(file))
        for encoding, delimiter in ("utf-8-sig", ";"), ("utf-16", "\t"):
            with saved.open("w", encoding=encoding, newline="") as file:
                csv.writer(file, delimiter=delimiter).writerows([
                    ["Tuples of the shop"], [], [name.upper() for name in table[0]],
                    *([{"true": "TRUE", "false": "FALSE"}.get(cell, cell) for cell in row]
                      for row in table[1:])])
            self.assert_same(saved)

    def test_as_duckdb_rewrites_them(self):
        for codec in "snappy", "zstd", "gzip", "uncompressed":
            self.assert_same(self.rewrite(f"{codec}.parquet", f"COMPRESSION {codec}"))
        self.assert_same(self.rewrite("types.parquet", "FORMAT parquet", (
            "{'a': [1], 'b': MAP {1: 2}} AS nested, NULL AS team, * REPLACE (timestamp::TIMESTAMP::"
            "TIMESTAMP_NS AS timestamp, label::ENUM('regression', 'benign') AS label)")))
        self.assert_same(self.rewrite("duck.csv", "FORMAT csv"))
        self.assert_same(self.rewrite("duck.jsonl", "FORMAT json"))
        for options, query, message in (
                ("COMPRESSION brotli", "*", "its compression is not Snappy, gzip or zstd"),
                ("PARQUET_VERSION v2", "*", "its encoding is neither plain nor a dictionary"),
                ("FORMAT parquet", "* EXCLUDE (diff)", "no column is named 'diff'"),
                ("FORMAT parquet", "* REPLACE ({'a': 1, 'b': 2} AS path)", "column path is not")):
            self.assertIn(message, self.refused("train", self.rewrite("x.parquet", options, query)))

    def test_what_cannot_be_read_is_refused_by_name(self):
        parquet, lines = self.export("t.parquet").read_bytes(), self.jsonl.read_bytes()
        flipped = parquet[:100] + bytes([parquet[100] ^ 1]) + parquet[101:]
        for content, message in ((b"", "it is empty"), (parquet[:-100], "cut short"),
                                 (flipped, "does not match its checksum"),
                                 (lines[:-100], "line 200: this is not a whole JSON object"),
                                 (gzip.compress(lines), "it is compressed"),
                                 (b'[\n {"id": 1}]', "one JSON array"),
                                 (b"PK\3\4workbook", "save it as CSV"),
                                 (b"id,timestamp,function,path,label\n", "named 'diff'")):
            (self.work / "bad").write_bytes(content)
            self.assertRegex(self.refused("train", self.work / "bad"), f"bad: .*{message}")
