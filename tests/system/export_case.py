"""What the tests of `stackshift export` share."""
import json
from pathlib import Path

from collector import DataCase
from harness import STACKSHIFT
from stored_tuples import DAY, START, body, create_store, measures, put, side

FORMATS = ("jsonl", "csv", "parquet")
OLD = "int f(void)\n{\n" + "".join(f"\tstep({n});\n" for n in range(20)) + "}"
NEW = OLD.replace("step(10)", "slow(10)")


def record(name, release=1, service="shop", path="src/cart.c", sides=None, described=(),
           **measured):
    """Release N is deployed on day N, and measured until the next."""
    deployed = START + release * DAY
    before, after = sides or (side(name, OLD, path), side(name, NEW, path))
    return (f"{service}-{release}-{name}", service, deployed,
            body(release, before, after, measures(deployed + DAY, **measured), **dict(described)))


def manifest_of(path):
    return json.loads(Path(f"{path}.manifest.json").read_text())


class ExportCase(DataCase):
    def store(self, *records):
        create_store(STACKSHIFT, self.data, sorted({service for _, service, *_ in records}))
        self.stackshift("export", "--data", self.data)  # The detector now has nothing left to do.
        put(self.data, records)

    def export(self, name, *flags):
        self.stackshift("export", *flags, "--data", self.data, "-o", self.work / name)
        return self.work / name

    def rows(self, *flags):
        text = self.stackshift("export", *flags, "--data", self.data).stdout
        return [json.loads(line) for line in text.splitlines()]

    def column(self, name, *flags):
        return {row["function"]: row[name] for row in self.rows(*flags)}
