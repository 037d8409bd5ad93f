"""What 200 kill -9s under load do to the windows that a collector has acknowledged."""
import sys
import tempfile

from harness import PLAIN_STACKSHIFT
from killing import kill_under_load

KILLS = 200

with tempfile.TemporaryDirectory(prefix="stackshift-bench-") as folder:
    outcome = kill_under_load(PLAIN_STACKSHIFT, f"{folder}/data", KILLS, seed=1)
print(f"{KILLS} kills: {outcome.windows} windows acknowledged, {outcome.resends} cut off and sent "
      f"again, {outcome.lost} lost, {outcome.doubled} doubled", *outcome.problems, sep="\n")
sys.exit(int(bool(outcome.lost or outcome.doubled or outcome.problems)))
