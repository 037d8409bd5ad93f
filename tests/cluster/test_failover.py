"""Two collectors on two shards of two replicas, under load, while their parts are killed."""
import gzip
import http.client
import os
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from clickhouse import Cluster, new_database, start_all
from collector import Collector, pprof
from fleet import ROUTES, STEP, FleetCase
from harness import wait_until
from receivers import Receiver
from sampling import SamplingCase
from suite import EngineCase

SERVICES = ("shop", "search", "mail", "maps")
PERIOD_NS = 50_000_000
TYPES = (("samples", "count", 1), ("cpu", "nanoseconds", PERIOD_NS))


class Failover(FleetCase, SamplingCase, EngineCase):
    kind = Cluster
    HZ = 99

    def setUp(self):
        self.database = new_database()
        self.store = ("--store", self.engine.url(self.database, takeover=6))
        super().setUp()
        os.environ["XDG_CACHE_HOME"] = str(self.work / "cache")
        self.first_start = (int(time.time()) - 24 * 3600) // STEP * STEP
        self.expected, self.windows, self.refusals = Counter(), 0, Counter()
        self.receiver = Receiver(self)
        self.collectors = [Collector(self, *self.store, "--webhook", self.receiver.url,
                                     "--detect-every", "3s", data=self.work / f"cache-{n}")
                           for n in range(2)]

    def release(self, name, hosts=None):
        super().release(name, hosts, register=False)
        for service in SERVICES:
            self.stackshift("release", "add", *self.store, "--service", service, "--release", name,
                            "--repo", self.repo.path, "--commit", "HEAD")

    def window(self, service, host):
        lines = "".join(self.profile(host, dict.fromkeys(ROUTES, 1))).splitlines()
        stacks = {stack: int(count) for stack, count in (line.split() for line in lines)}
        self.expected.update({(service, stack): count for stack, count in stacks.items()})
        self.windows += 1
        return gzip.compress(pprof(
            stacks, TYPES, self.first_start + self.steps * STEP, STEP,
            ("stackshift.version=1", f"stackshift.window={self.windows:032x}",
             f"stackshift.host={service}-{host}"),
            (("service", service), ("release", self.running[host]))))

    def deliver(self, turn, body):
        """As an agent does: to one collector after the other, until one takes it."""
        def attempt():
            nonlocal turn
            turn += 1
            try:
                status = self.collectors[turn % 2].send("POST", "/api/v1/windows", body).status
            except (OSError, http.client.HTTPException):
                return False
            self.assertIn(status, (200, 503))
            self.refusals[status] += 1
            return status == 200
        wait_until(attempt, "a window to be taken", 180)

    def load(self, hours, mishap=None):
        """Every third window goes to both collectors at once. The mishap comes in the midst."""
        with ThreadPoolExecutor(32) as pool:
            for step in range(round(hours * 3600 / STEP)):
                bodies = list(enumerate(self.window(service, host)
                                        for service in SERVICES for host in self.running))
                bodies += [(turn + 1, body) for turn, body in bodies[::3]]
                sending = [pool.submit(self.deliver, *each) for each in bodies]
                if mishap and step == 1:
                    sending[0].result()
                    sending.append(pool.submit(mishap))
                for each in sending:
                    each.result()
                self.steps += 1

    def kill_collector(self):
        self.collectors[0].process.kill()
        self.collectors[0].process.wait()

    def lose_shard(self, agent):
        """Nothing is taken and nothing answered until it is back."""
        for node in self.engine.shards[1]:
            node.kill()
        self.assertIn("ClickHouse", self.refused("top", *self.store))
        for path in ("top", "series?function=main", "profile", "findings"):
            self.assertEqual(self.collectors[1].get(f"/api/v1/{path}").status, 503)
        self.assertEqual(self.collectors[1].send("POST", "/api/v1/windows", self.spare).status, 503)
        self.assertEqual(self.collectors[1].metrics()["store_up"], 0)
        if agent:
            agent.wait_for("spool_windows", 2)
        start_all(self.engine.shards[1])

    def start_agent(self):
        """A real one, with both collectors in its list, if this test may sample."""
        if os.geteuid():
            return None
        self.busy = self.start("sh", "-c", "while :; do sleep 0.02; done")
        return self.agent("--pid", self.busy.pid, "--service", "real", "--window=3", "--host=real",
                          "--no-upload-binaries", "--spool", self.work / "spool", "--collector",
                          ",".join(collector.url for collector in self.collectors))

    def drain(self, agent):
        """Returns how many samples it took."""
        self.busy.send_signal(signal.SIGSTOP)

        def stored():
            samples = self.engine.nodes[0].sql(
                f"SELECT sum(samples) FROM {self.database}.slices FINAL WHERE service = 'real'")
            return int(samples) >= agent.metrics()["samples_total"]
        wait_until(stored, "the agent's samples to arrive", 300)
        sampled = agent.metrics()["samples_total"]
        agent.stop()
        self.assertGreater(sampled, 0)
        return sampled

    def announced(self):
        return [finding for message in self.receiver.taken for finding in message["findings"]]

    def assert_exact(self):
        for service in SERVICES:
            text = self.stackshift("profile", *self.store, "--service", service, "--format",
                                   "folded").stdout
            sent = {key[1]: count for key, count in self.expected.items() if key[0] == service}
            lines = map(str.split, text.splitlines())
            self.assertEqual({stack: int(count) for stack, count in lines}, sent)
            points = self.ask("series", *self.store, "--service", service, "--function", "main")
            self.assertEqual(sum(point["samples"] for point in points), sum(sent.values()))

    def test_totals_are_exact_and_each_regression_has_one_id(self):
        agent = self.start_agent()
        self.load(2)
        self.load(3, self.engine.shards[0][0].kill)
        culprit = self.edit("cart_read_a", 1.6)
        self.release("v2")
        self.load(0.75, self.kill_collector)
        self.engine.shards[0][0].start()
        self.load(2)
        self.spare = self.window("shop", "host-0")
        self.load(2, lambda: self.lose_shard(agent))
        self.deliver(0, self.spare)
        self.assertTrue(self.refusals[503])

        wait_until(lambda: len({f["service"] for f in self.announced()}) == len(SERVICES),
                   "every service's regression to be announced", 120)
        self.assert_exact()
        findings = self.ask("findings", *self.store, "--kind", "regression")
        self.assertEqual(sorted((f["service"], f["function"], *self.blamed(f)) for f in findings),
                         sorted((service, "cart_read_a", culprit) for service in SERVICES))
        self.assertEqual({f["id"] for f in self.announced()}, {f["id"] for f in findings})
        # A message that was out when the collector died may come again.
        self.assertLessEqual(max(Counter(f["id"] for f in self.announced()).values()), 2)
        sampled = self.drain(agent) if agent else 0
        self.assertEqual(self.ask("check", *self.store)["samples"], self.expected.total() + sampled)
