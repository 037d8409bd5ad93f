"""DuckDB's command line, which Debian lacks: the one on PATH, or else conda-forge's."""
import functools
import os
import shutil
import unittest

from conda_program import conda_prefix


@functools.cache
def find_duckdb():
    """Raises SkipTest, with the reason, if there is none and no micromamba to install it."""
    if program := shutil.which("duckdb"):
        return program
    if not shutil.which("micromamba"):
        raise unittest.SkipTest("neither duckdb nor micromamba, to install it, is on PATH")
    return conda_prefix("duckdb-cli") / "bin/duckdb"


def duckdb_command(sql):
    return [find_duckdb(), "-init", os.devnull, "-bail", "-c",
            f"SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'; {sql}"]
