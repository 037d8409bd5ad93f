"""Peers that Debian lacks, from conda-forge, kept under the build folder."""
import subprocess

from harness import BUILD


def conda_prefix(package):
    """Installs the package with micromamba unless it is there, and returns its folder."""
    prefix = BUILD / "tools" / package
    if not (prefix / "bin").exists():
        done = subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
                               "--override-channels", "--channel", "conda-forge", package],
                              capture_output=True, text=True, timeout=900)
        if done.returncode:
            raise RuntimeError(f"micromamba cannot install {package}:\n{done.stderr}")
    return prefix
