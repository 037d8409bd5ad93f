"""A service manager's side of sd_notify(3), and the folder of settings that a daemon reads."""
import contextlib
import ctypes
import os
import signal
import socket
import threading
import time
from pathlib import Path

from harness import wait_until

WATCHDOG_S = 0.4
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_FOR_THREADS = 17, 0x4206, 0x4207, 0x40000000


class Manager:
    """Start the daemon with self.environment. Its settings are in self.etc."""

    def __init__(self, case, is_abstract=False):
        self.etc = case.work / "etc"
        self.messages = []
        name = str(case.work / "notify")
        self.socket = case.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.socket.bind("\0" + name if is_abstract else name)
        self.environment = {**os.environ, "NOTIFY_SOCKET": "@" + name if is_abstract else name,
                            "WATCHDOG_USEC": str(int(WATCHDOG_S * 1e6)),
                            "STACKSHIFT_CONFIG_DIR": str(self.etc)}
        listener = threading.Thread(target=self.listen)
        listener.start()
        case.addCleanup(listener.join)
        case.addCleanup(self.socket.shutdown, socket.SHUT_RD)

    def listen(self):
        while data := self.socket.recv(4096):
            self.messages.append(dict(line.split("=", 1) for line in data.decode().split("\n")))

    def write(self, name, text):
        path = self.etc / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def having(self, key):
        return [message for message in self.messages if key in message]

    def wait_for(self, key, count=1):
        wait_until(lambda: len(self.having(key)) >= count, f"{key} number {count}")
        return self.having(key)[count - 1]

    def wait_for_feeding(self):
        self.wait_for("WATCHDOG", len(self.having("WATCHDOG")) + 8)

    def wait_for_starving(self):
        def is_starved():
            before = len(self.having("WATCHDOG"))
            time.sleep(4 * WATCHDOG_S)
            return len(self.having("WATCHDOG")) == before
        wait_until(is_starved, "the feeding to stop", timeout=20)

    def reload(self, process):
        """Returns the status that the daemon gives afterwards."""
        count = len(self.having("READY"))
        process.send_signal(signal.SIGHUP)
        return self.wait_for("READY", count + 1)["STATUS"]


@contextlib.contextmanager
def frozen(process, thread_name=None):
    """Holds one thread of a test's own child still, by default its first."""
    tid = process.pid if not thread_name else next(
        int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir()
        if (task / "comm").read_text().strip() == thread_name)
    ptrace = ctypes.CDLL(None, use_errno=True).ptrace
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        assert not ptrace(request, tid, None, None), os.strerror(ctypes.get_errno())
    os.waitpid(tid, WAIT_FOR_THREADS)
    try:
        yield
    finally:
        ptrace(PTRACE_DETACH, tid, None, None)
