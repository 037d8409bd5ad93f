"""DuckDB's command line, which Debian lacks: the one on PATH, or else conda-forge's."""
import functools
import os
import shutil
import subprocess
import unittest

from harness import BUILD


@functools.cache
def find_duckdb():
    """Raises SkipTest, with the reason, if there is none and no micromamba to install it."""
    prefix = BUILD / "tools/duckdb"
    search = os.pathsep.join([*os.get_exec_path(), str(prefix / "bin")])
    if not shutil.which("duckdb", path=search):
        if not shutil.which("micromamba"):
            raise unittest.SkipTest("neither duckdb nor micromamba, to install it, is on PATH")
        done = subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
                               "--override-channels", "--channel", "conda-forge", "duckdb-cli"],
                              capture_output=True, text=True, timeout=900)
        if done.returncode:
            raise RuntimeError(f"micromamba cannot install duckdb-cli:\n{done.stderr}")
    return shutil.which("duckdb", path=search)


def duckdb_command(sql):
    return [find_duckdb(), "-init", os.devnull, "-bail", "-c",
            f"SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'; {sql}"]
