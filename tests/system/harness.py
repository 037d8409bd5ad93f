"""What every system test needs: the built programs, a scratch folder, git, and child processes."""
import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STACKSHIFT_BUILD", ROOT / "build")).resolve()
AGENT = BUILD / "stackshift-agent"
PLAIN_STACKSHIFT = BUILD / "stackshift"
# Tests use the build under ASan and UBSan, unless STACKSHIFT names another.
STACKSHIFT = Path(os.environ.get("STACKSHIFT", BUILD / "sanitized/stackshift")).resolve()

# No daemon that a test starts takes settings from this machine, or reports to its service manager.
for variable in list(os.environ):
    if variable.startswith(("STACKSHIFT_AGENT_", "STACKSHIFT_COLLECTOR_", "WATCHDOG_")) or (
            variable in ("NOTIFY_SOCKET", "STATE_DIRECTORY", "CREDENTIALS_DIRECTORY")):
        del os.environ[variable]
os.environ["STACKSHIFT_CONFIG_DIR"] = "/nonexistent"
# A shell starts background jobs with SIGINT ignored, which the tests' children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

needs_root = unittest.skipUnless(os.geteuid() == 0, "sampling needs root")
needs_mounts = unittest.skipIf(
    subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode,
    "a mount namespace needs root, and a / that is a mount point")


def wait_until(condition, what, timeout=60):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return value


class Repository:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        identity = ["-c", "user.name=Builder", "-c", "user.email=builder@example.invalid"]
        env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.run(["git", *identity, "-C", self.path, *map(str, args)], env=env,
                              check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files, message="Change the service"):
        """files maps paths to text or bytes, or to None to remove them. Returns the hash."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


class Case(unittest.TestCase):
    """Has a scratch folder, self.work, and the path of a data folder in it, self.data."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="stackshift-test-")
        self.addCleanup(folder.cleanup)
        self.work = Path(folder.name)
        self.data = self.work / "data"

    def stackshift(self, *args, code=0, **options):
        done = subprocess.run([STACKSHIFT, *map(str, args)], capture_output=True, text=True,
                              errors="replace", timeout=300, **options)
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def ask(self, *args, code=0):
        return json.loads(self.stackshift(*args, "--json", code=code).stdout)

    def refused(self, *args):
        """Expects an error and returns its message."""
        return self.stackshift(*args, code=2).stderr

    def start(self, *command, **options):
        """Starts a process that is killed when the test ends."""
        process = subprocess.Popen([str(word) for word in command], **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process
