"""Reading a binary whole and naming 20,000 addresses in it, beside llvm-symbolizer.

BINARIES names other files than the default ones, with ":" between them.
"""
import os
import subprocess
import tempfile
from pathlib import Path

from harness import PLAIN_STACKSHIFT
from named_programs import compare_with_llvm, random_addresses, tool


def measure(addresses, *command):
    """Returns the output, and the CPU time and peak memory of the command and its children."""
    with tempfile.NamedTemporaryFile("r") as usage:
        output = tool("time", "-f", "%U %S %M", "-o", usage.name, *command, input=addresses)
        user, system, peak_kb = map(float, usage.read().split())
    return output, f"{user + system:6.2f} s {peak_kb / 1024:5.0f} MB"


def main():
    default = [PLAIN_STACKSHIFT, subprocess.getoutput("gcc -print-file-name=libasan.so")]
    files = os.environ["BINARIES"].split(":") if "BINARIES" in os.environ else default
    print(f"{'FILE':20} {'SIZE':>7}  {'STACKSHIFT':>17}  {'LLVM-SYMBOLIZER':>17}  SAME CHAIN")
    for file in (Path(name).resolve() for name in files):
        addresses = random_addresses(file, 20000)
        ours, our_cost = measure(addresses, PLAIN_STACKSHIFT, "symbols", "--json", file, "-")
        theirs, their_cost = measure(addresses, "llvm-symbolizer", "--output-style=JSON",
                                     "--functions=short", "--obj", file)
        same = [a == b for a, b in compare_with_llvm(ours, theirs)]
        print(f"{file.name[:20]:20} {file.stat().st_size / 2**20:4.0f} MB  {our_cost}  {their_cost}"
              f"  {sum(same)} of {len(same)}")


if __name__ == "__main__":
    main()
