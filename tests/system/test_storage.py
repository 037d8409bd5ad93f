"""The data folder as an operator meets it: kills, full disks, damage, backups and upgrades."""
import os
import signal
import sqlite3
import subprocess
import threading
import unittest
from contextlib import closing
from pathlib import Path

from collector import Collector, DataCase, folded, last_minute, window
from harness import STACKSHIFT, wait_until
from killing import kill_under_load

STACKS = {"main;work": 30, "main;rest": 10}
WINDOWS = "/api/v1/windows"


class StorageCase(DataCase):
    def samples(self, data=None):
        """Also fails unless the folder is sound."""
        return self.ask("check", "--data", data or self.data)["samples"]

    def change(self, script):
        with closing(sqlite3.connect(self.data / "stackshift.db")) as db:
            db.executescript(script)


class Durability(StorageCase):
    def test_kills_lose_and_double_nothing(self):
        outcome = kill_under_load(STACKSHIFT, self.data, kills=8, seed=2)
        self.assertGreater(outcome.windows, 8)
        self.assertEqual((outcome.lost, outcome.doubled, outcome.problems), (0, 0, []))

    def test_a_backup_under_load_holds_what_was_acknowledged_before_it(self):
        collector, start = Collector(self), last_minute()
        statuses, done = [], threading.Event()

        def send():
            while not done.is_set():
                body = window(STACKS, len(statuses) + 1, start)
                statuses.append(collector.send("POST", WINDOWS, body).status)

        sender = threading.Thread(target=send)
        sender.start()
        try:
            before = wait_until(lambda: len(statuses) > 20 and len(statuses), "some windows")
            self.stackshift("backup", "--data", self.data, self.work / "copy")
        finally:
            done.set()
            sender.join()
        self.assertEqual(set(statuses), {200})
        windows, rest = divmod(self.samples(self.work / "copy"), 40)
        self.assertEqual(rest, 0)
        self.assertTrue(before <= windows <= len(statuses))
        self.assertIn("holds data already",
                      self.refused("backup", "--data", self.data, self.work / "copy"))

        collector.stop()
        self.data = self.work / "copy"
        restored = Collector(self)
        self.assertEqual(restored.send("POST", WINDOWS, window(STACKS, 1, start)).status, 200)
        self.assertEqual(self.samples(), 40 * windows)

    def test_only_serve_deletes(self):
        self.load(folded(STACKS), start="2024-01-05T09:00:00Z")
        self.load(folded(STACKS), start="2025-11-05T09:00:00Z")
        self.assertEqual(self.samples(), 80)
        Collector(self, "--keep", "100d")
        wait_until(lambda: self.samples() == 40, "the older profile to go")


class FullDisk(StorageCase):
    """The disk is a small tmpfs in a mount namespace that a waiting process holds."""

    def setUp(self):
        super().setUp()
        (self.work / "disk").mkdir()
        script = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && read -r _'
        holder = self.start("unshare", "--mount", "sh", "-c", script, self.work / "disk",
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not holder.stdout.readline():
            raise unittest.SkipTest("mounting a small disk needs root")
        self.enter = ("nsenter", f"--target={holder.pid}", "--mount", "--root", "--wd")
        self.data = self.work / "disk/data"
        self.filler = Path(f"/proc/{holder.pid}/root{self.work}/disk/filler")

    def start(self, *command, **options):
        return super().start(*getattr(self, "enter", ()), *command, **options)

    def fill(self):
        with self.assertRaises(OSError), open(self.filler, "ab", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))

    def test_refuses_for_now_keeps_answering_restarts_and_recovers(self):
        collector, start = Collector(self), last_minute()

        def send(number):
            return collector.send("POST", WINDOWS, window(STACKS, number, start))

        def samples():
            return collector.get("/api/v1/series", function="main").json()[0]["samples"]

        self.assertEqual(send(1).status, 200)
        for end in (signal.SIGKILL, signal.SIGTERM, None):
            self.fill()
            reply = send(2)
            self.assertEqual(reply.status, 503)
            self.assertIn("Retry-After", reply.headers)
            self.assertRegex(reply.error + collector.log(), "disk that holds .* is full")
            self.assertEqual(samples(), 40)
            if end:
                collector.process.send_signal(end)
                collector.process.wait()
                self.fill()
                collector = Collector(self)
        self.filler.unlink()
        self.assertEqual([send(2).status, send(2).status, samples()], [200, 200, 80])


class Folder(StorageCase):
    def contents(self):
        return {path: (path.read_bytes(), path.stat().st_mtime_ns)
                for path in self.data.rglob("*") if path.is_file()}

    def test_a_newer_folder_is_refused_untouched(self):
        self.load(folded(STACKS))
        self.change("PRAGMA user_version = 999")
        before = self.contents()
        for command in (["top"], ["check"], ["serve", "--listen", "127.0.0.1:0"]):
            self.assertIn("newer stackshift", self.refused(*command, "--data", self.data))
        self.assertIn("newer stackshift", self.load(folded(STACKS), code=2).stderr)
        self.assertEqual(self.contents(), before)

    def test_a_collector_stops_using_a_folder_that_is_migrated_under_it(self):
        collector = Collector(self)
        self.assertEqual(collector.send("POST", WINDOWS, window(STACKS, 1, last_minute())).status,
                         200)
        self.change("PRAGMA user_version = 999")
        for reply in (collector.send("POST", WINDOWS, window(STACKS, 2, last_minute())),
                      collector.get("/api/v1/top")):
            self.assertIn(reply.status, (501, 503))
            self.assertIn("migrated by a newer stackshift", reply.error)
        collector.stop()
        self.change("PRAGMA user_version = 1")
        self.assertEqual(self.samples(), sum(STACKS.values()))

    def test_what_is_no_data_folder_is_named_and_left_alone(self):
        self.assertIn("no stackshift data", self.refused("check", "--data", self.data))
        self.assertFalse(self.data.exists())
        self.data.mkdir()
        self.change("CREATE TABLE theirs (x)")
        before = self.contents()
        self.assertIn("another program's", self.load(folded(STACKS), code=2).stderr)
        self.assertEqual(self.contents(), before)
        (self.data / "stackshift.db").write_text("not a database " * 100)
        self.assertIn("damaged", self.refused("top", "--data", self.data))

    def test_the_layout_is_fixed_by_the_first_write(self):
        self.assertIn("multiple", self.load(folded(STACKS), "--grain", "90", code=2).stderr)
        self.load(folded(STACKS), "--base-step", "10")
        self.assertIn("base step of 10s and a grain of 150s",
                      self.load(folded(STACKS), "--base-step", "60", code=2).stderr)

    def test_odd_folder_names_are_only_names(self):
        for name in ("file:a?mode=memory", "100% #1"):
            self.stackshift("import", "--data", name, "--service", "s", "--release", "1", "--host",
                            "h", self.write("profile", folded(STACKS)), cwd=self.work)
            self.assertEqual(self.samples(self.work / name), 40)

    def test_check_finds_each_kind_of_damage(self):
        damage = {
            "UPDATE chunks SET bytes = CAST(bytes || 'x' AS BLOB) WHERE part = 1": "checksum",
            "DELETE FROM chunks WHERE part = 2; DELETE FROM parts WHERE id = 2": "differs",
            "DELETE FROM functions WHERE name = 'work'": "1 functions have sums but no name",
            "DELETE FROM releases": "missing releases",
        }
        for number, (script, cause) in enumerate(damage.items()):
            with self.subTest(script):
                self.data = self.work / f"data-{number}"
                self.load(folded(STACKS))
                self.change(script)
                self.assertIn(cause, self.ask("check", "--data", self.data, code=2)["problems"][0])

    def test_check_finds_an_overwritten_page(self):
        self.load(folded(STACKS))
        with open(self.data / "stackshift.db", "r+b") as file:
            file.seek(-8192, os.SEEK_END)
            file.write(b"\xff" * 8192)
        self.assertIn("restore a backup", self.refused("check", "--data", self.data))
