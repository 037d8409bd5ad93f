"""Kills a collector again and again while hosts send to it, and then counts what it kept."""
import http.client
import itertools
import json
import random
import socket
import subprocess
import threading
import time
from collections import namedtuple

from collector import last_minute, window

SENDERS = 4
STACKS = {f"main;serve;route{n % 20};step{n % 100};leaf{n}": 1 for n in range(300)}

Outcome = namedtuple("Outcome", "windows resends lost doubled problems")


class Hosts:
    """Each window has one sample in a function of its own, and is sent until acknowledged."""

    def __init__(self, port):
        self.port, self.now = port, last_minute()
        self.numbers = itertools.count(1)
        self.acknowledged, self.resends, self.refusals = [], [], []
        self.done = threading.Event()
        self.threads = [threading.Thread(target=self.send_windows, daemon=True)
                        for _ in range(SENDERS)]
        for thread in self.threads:
            thread.start()

    def post(self, body):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("POST", "/api/v1/windows", body)
            return connection.getresponse().status
        except ConnectionRefusedError:
            return None
        except (OSError, http.client.HTTPException):
            self.resends.append(1)
            return None
        finally:
            connection.close()

    def send_windows(self):
        while not self.done.is_set():
            number = next(self.numbers)
            body = window({**STACKS, f"main;window{number}": 1}, number,
                          self.now - 60 * (number * 37 % 180), host=f"host{number % 100}",
                          service=f"service{number % 3}")
            while (status := self.post(body)) != 200:
                if status and status < 500 and status != 429:
                    self.refusals.append(f"window {number} got {status}")
                    return
                time.sleep(0.005)
            self.acknowledged.append(number)


def kill_under_load(program, data, kills, seed):
    rng = random.Random(seed)

    def ask(*args):
        done = subprocess.run([program, *args, "--data", data, "--json"], stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL)
        return json.loads(done.stdout)

    def serve():
        return subprocess.Popen([program, "serve", "--data", data, "--listen", f"127.0.0.1:{port}",
                                 "--detect-every", "0", "--quiet"])

    def wait_for(condition, server):
        deadline = time.monotonic() + 120
        while not condition():
            assert server.poll() is None and time.monotonic() < deadline, hosts.refusals
            time.sleep(0.002)

    # Bound but not listening, this keeps the port from others while the collector is down.
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        hosts = Hosts(port)
        for number in range(kills + 1):
            with serve() as server:
                try:
                    if number == kills:
                        hosts.done.set()
                        wait_for(lambda: not any(t.is_alive() for t in hosts.threads), server)
                    elif number % 5:
                        # A start compacts what the last run left, so that gets hit too.
                        goal = len(hosts.acknowledged) + rng.randint(1, 60)
                        wait_for(lambda: len(hosts.acknowledged) >= goal, server)
                    else:
                        time.sleep(rng.uniform(0, 0.05))
                finally:
                    server.kill()

    held = ask("check")
    counts = {row["function"]: round(row["gcpu"] * held["samples"])
              for row in ask("top", "--limit", "0")}
    own = [counts.get(f"window{number}", 0) for number in hosts.acknowledged]
    problems = hosts.refusals + held["problems"]
    if counts["main"] != len(own) * (len(STACKS) + 1):
        problems.append(f"{counts['main']} samples in {len(own)} windows")
    return Outcome(len(own), len(hosts.resends), own.count(0), sum(n > 1 for n in own), problems)
