"""A made-up service whose truth is known: its code in git, its deploys, and its hosts' profiles.

A test edits the code, releases it and lets time pass, then asks the real program what it finds.
FLEET_SEED in the environment gives every test other noise.
"""
import copy
import json
import math
import os
import random

from harness import Case, Repository

START = 1780272000  # a Monday, 00:00 UTC
STEP = 900
HZ = 19
SAMPLES = HZ * STEP * 8
ROUTES = ("search", "cart", "pay", "login", "feed", "admin")


class Code:
    """main -> serve -> ROUTE -> ROUTE_read, ROUTE_write -> two leaves each, and copy_bytes."""

    def __init__(self, rng):
        self.cost = {"main": 0.01, "serve": 1, "copy_bytes": 1}
        self.calls = {"main": {"serve": 1}, "serve": dict.fromkeys(ROUTES, 1), "copy_bytes": {}}
        self.body = {}
        self.hidden = set()  # inlined, so missing from the stacks
        for route in ROUTES:
            self.add(route, 0.5)
            for stage in (f"{route}_read", f"{route}_write"):
                self.add(stage, rng.uniform(0.5, 1.5), route)
                self.calls[stage]["copy_bytes"] = 0.5
                for leaf in ("a", "b"):
                    self.add(f"{stage}_{leaf}", rng.uniform(2, 4), stage)

    def add(self, name, cost, caller=None):
        self.cost[name], self.calls[name] = cost, {}
        if caller:
            self.calls[caller][name] = 1

    def lines(self, name):
        return self.body.setdefault(name, [f"state->{name}_{n} += {n};" for n in range(4)])

    def rename(self, old, new):
        self.body[new] = self.lines(old)
        self.cost[new], self.calls[new] = self.cost.pop(old), self.calls.pop(old)
        for calls in self.calls.values():
            if old in calls:
                calls[new] = calls.pop(old)

    def source(self):
        def definition(name):
            lines = self.lines(name) + [f"{callee}(state);" for callee in self.calls[name]]
            return f"void {name}(struct state *state)\n{{\n\t" + "\n\t".join(lines) + "\n}\n\n"
        return "".join(map(definition, sorted(self.cost)))

    def stacks(self, frames=("main",), weight=1.0):
        yield tuple(f for f in frames if f not in self.hidden), weight * self.cost[frames[-1]]
        for callee, count in self.calls[frames[-1]].items():
            yield from self.stacks((*frames, callee), weight * count)


class FleetCase(Case):
    hosts = 5

    def setUp(self):
        super().setUp()
        self.rng = random.Random(f"{self.id()} {os.environ.get('FLEET_SEED', '')}")
        self.repo = Repository(self.work / "repo")
        self.code = Code(self.rng)
        self.unit = SAMPLES / sum(cost for _, cost in self.code.stacks())
        self.steps = 0
        self.builds, self.running, self.deployed_at, self.habits = {}, {}, {}, {}
        # Both take (host, frames). One multiplies a stack's CPU, the other rewrites its frames.
        self.factor = lambda host, frames: 1
        self.distort = lambda host, frames: {frames: 1}
        self.commit()
        self.release("v1", hosts=[f"host-{n}" for n in range(self.hosts)])

    @property
    def hour(self):
        return self.steps * STEP / 3600

    def commit(self, files=None):
        return self.repo.commit({"service.c": self.code.source(), **(files or {})})

    def edit(self, name, factor=1.0):
        """Commits a change to one function that multiplies its own cost."""
        self.code.lines(name).append(f"state->count += {self.rng.randrange(10 ** 6)};")
        self.code.cost[name] *= factor
        return self.commit()

    def busywork(self, commits=2):
        for _ in range(commits):
            self.edit(self.rng.choice(["admin_read_a", "admin_write_b", "admin", "serve"]))

    def release(self, name, hosts=None, register=True):
        self.builds[name] = copy.deepcopy(self.code)
        if register:
            self.stackshift("release", "add", "--data", self.data, "--service", "shop",
                            "--release", name, "--repo", self.repo.path, "--commit", "HEAD")
        self.deploy(name, hosts)

    def deploy(self, release, hosts=None):
        for host in list(self.running) if hosts is None else hosts:
            self.running[host], self.deployed_at[host] = release, self.hour

    def profile(self, host, weather):
        """Hosts have habits (4%), and their mix wanders together (2%) and alone (3%)."""
        habit = self.habits.setdefault(host, {r: self.rng.lognormvariate(0, 0.04) for r in ROUTES})
        mix = {r: habit[r] * weather[r] * self.rng.lognormvariate(0, 0.03) for r in ROUTES}
        load = self.unit * (1 + 0.25 * math.sin(self.hour * math.pi / 12))
        for frames, cost in self.builds[self.running[host]].stacks():
            mean = cost * load * self.factor(host, frames) * mix.get("".join(frames[2:3]), 1)
            for seen, part in self.distort(host, frames).items():
                count = round(self.rng.gauss(mean * part, math.sqrt(mean * part)))
                yield f"{';'.join(seen)} {count}\n" if count > 0 else ""

    def wait(self, hours):
        """Lets time pass, imports what the hosts sampled and makes a pass."""
        rows = ["path,time,duration,hz,service,release,host"]
        for _ in range(round(hours * 3600 / STEP)):
            weather = {route: self.rng.lognormvariate(0, 0.02) for route in ROUTES}
            for host, release in self.running.items():
                path = self.work / f"{len(rows)}.folded"
                path.write_text("".join(self.profile(host, weather)))
                rows.append(f"{path},{START + self.steps * STEP},{STEP},{HZ},shop,{release},{host}")
            self.steps += 1
        (self.work / "manifest.csv").write_text("\n".join(rows))
        self.stackshift("import", "--data", self.data, "--manifest", self.work / "manifest.csv")
        self.findings = self.ask("detect", "--data", self.data)

    def of_kind(self, kind):
        return [finding for finding in self.findings if finding["kind"] == kind]

    def summary(self):
        keys = ("kind", "function", "release", "time", "pattern", "state", "delta_normalised")
        return "\n".join(str([finding[key] for key in keys]) for finding in self.findings)

    def assert_quiet(self):
        self.assertEqual(self.of_kind("regression"), [], self.summary())

    def regression(self, function, release, culprit=None):
        """The only regression. It blames the culprit, or else nobody."""
        found = self.of_kind("regression")
        self.assertEqual([(f["function"], f["release"]) for f in found], [(function, release)],
                         self.summary())
        self.assertEqual(self.blamed(found[0]), [culprit] if culprit else [], found[0]["suspects"])
        return found[0]

    @staticmethod
    def blamed(finding):
        return [s["commit"] for s in finding["suspects"] if s["confidence"] >= 0.5]

    def tuples(self, release):
        text = self.stackshift("export", "--data", self.data, "--include-filtered").stdout
        rows = map(json.loads, text.splitlines())
        return {row["function"]: row for row in rows if row["release"] == release}
