"""The store's C tests, which `make test` runs on SQLite, on a ClickHouse engine."""
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BUILD

MEMORY = "/dev/shm"


class EngineCase(unittest.TestCase):
    """Has self.engine, of the class's `kind`, for all of its tests."""
    kind = None

    @classmethod
    def setUpClass(cls):
        # An engine makes and syncs thousands of small files, which takes a disk minutes.
        has_memory = os.path.isdir(MEMORY) and shutil.disk_usage(MEMORY).free > 4 << 30
        folder = cls.enterClassContext(tempfile.TemporaryDirectory(
            prefix="stackshift-test-", dir=MEMORY if has_memory else None))
        cls.engine = cls.enterClassContext(cls.kind(Path(folder) / "engine"))

    def run_program(self, name):
        url = self.engine.url("suite_*", takeover=6)
        done = subprocess.run([BUILD / "sanitized/tests" / name], text=True, timeout=600,
                              env={**os.environ, "STACKSHIFT_TEST_STORE": url},
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertIn("[  PASSED  ]", done.stdout)


class StoreSuite:
    def test_catalog(self):
        self.run_program("unit/test_store_catalog")

    def test_ingest(self):
        self.run_program("unit/test_store_ingest")

    def test_records(self):
        self.run_program("unit/test_store_records")

    def test_retention(self):
        self.run_program("unit/test_store_retention")

    def test_sums(self):
        self.run_program("unit/test_store_sums")

    def test_protocol(self):
        self.run_program("cluster/test_protocol")
