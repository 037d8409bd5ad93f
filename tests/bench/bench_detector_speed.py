"""The detector's passes over one day of 80,000 and of 800,000 series, beside ruptures' PELT."""
import shutil
import subprocess
import tempfile

from conda_program import conda_prefix
from harness import BUILD, PLAIN_STACKSHIFT

FLEET = BUILD / "tests/bench/detector_fleet"
FUNCTIONS = 5000
ROUTINE_PASSES = 6
PEER = """
import time, numpy, ruptures
series = numpy.random.default_rng(1).normal(size=(200, 96))
start = time.process_time()
for values in series:
    ruptures.KernelCPD(kernel="linear", min_size=4).fit(values).predict(pen=20)
print((time.process_time() - start) / len(series))
"""


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)


def measure_pass(data):
    """CPU seconds and peak megabytes."""
    done = run("time", "-f", "%U %S %M", PLAIN_STACKSHIFT, "detect", "--data", data)
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return user + system, kilobytes / 1024


def measure(services, hours):
    with tempfile.TemporaryDirectory(prefix="stackshift-bench-") as data:
        run(FLEET, "fill", data, 0, services, hours)
        first, megabytes = measure_pass(data)
        routine = []
        for number in range(1, ROUTINE_PASSES + 1):
            run(FLEET, "more", data, services, hours, 5 * number)
            routine.append(measure_pass(data)[0])
    print(f"{services * FUNCTIONS:9,}{hours:7}{first:12.1f} s{megabytes:6.0f} MB"
          f"{sum(routine) / len(routine):13.2f} s{max(routine):8.2f} s", flush=True)


def main():
    print(f"{'series':>9}{'hours':>7}{'first pass':>14}{'memory':>9}{'routine: mean':>15}"
          f"{'worst':>10}")
    for services, hours in (16, 24), (160, 24), (2, 24), (2, 240):
        measure(services, hours)
    if shutil.which("micromamba"):
        each = float(run(conda_prefix("ruptures") / "bin/python", "-c", PEER).stdout)
        print(f"ruptures, one split search alone: {each * 1e6:.0f} us a series of one day, "
              f"so {each * 800000:.0f} s for 800,000")
    else:
        print("ruptures: skipped, since micromamba is not there to install it")


main()
