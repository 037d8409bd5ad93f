"""Tuples as schema/tuple.h describes them, put straight into a data folder."""
import contextlib
import json
import sqlite3
import subprocess

COLLECTION_TUPLES = 2
START = 1767225600  # 2026-01-01T00:00:00Z
DAY = 86400


def side(name, source, path="src/cart.c", line=10):
    return {"name": name, "parameters": "", "path": path, "line": line,
            "last_line": line + source.count("\n"), "source": source}


def measures(time, share=0.01, change=0.0, error=0.0001, **others):
    """Of a steady function, in a service that is half of the fleet."""
    return {"time": time, "final": True, "share_before": share, "share_after": share + change,
            "gcpu_before": share / 2, "gcpu_after": (share + change) / 2, "cv_before": 0.1,
            "cv_after": 0.12, "samples_before": 9000, "samples_after": 8000, "steps_before": 96,
            "steps_after": 90, "delta_gcpu": change / 2, "delta_cores": change * 40,
            "delta_normalised": change, "delta_normalised_low": change - error,
            "delta_normalised_high": change + error,
            "doubt": 1e-9 if abs(change) > 2 * error else 0.5, "objection": None, "excuse": None,
            "is_cause": True, "new_callees_gcpu": None, "was_rolled_back": False, **others}


def body(release, before, after, measured, **others):
    return {"version": 1, "release": f"r{release}", "previous_release": f"r{release - 1}",
            "commit": f"{release:040x}", "previous_commit": f"{release - 1:040x}",
            "commits": [f"{release:040x}"], "authors": ["Builder <builder@example.invalid>"],
            "language": "c", "before": before, "after": after, "is_edited": True,
            "is_rollback": False, "lines_added": 1, "lines_removed": 1, "files_changed": 3,
            "new_callees": [], "measures": measured, **others}


def create_store(program, data, services):
    for service in services:
        subprocess.run([program, "import", "--quiet", "--data", data, "--service", service,
                        "--release", "r0", "--host", "h", "--time", str(START), "--hz", "1", "-"],
                       input=b"main 1\n", check=True, stdout=subprocess.DEVNULL)


def put(data, records):
    """records yields (id, service, time, body); a body that is text is stored as it is."""
    with contextlib.closing(sqlite3.connect(data / "stackshift.db")) as db, db:
        db.executemany(f"REPLACE INTO records VALUES ({COLLECTION_TUPLES}, ?, ?, ?, 0, ?)",
                       ((*key, text if isinstance(text, str) else
                         json.dumps(text, ensure_ascii=False, separators=(",", ":")))
                        for *key, text in records))
