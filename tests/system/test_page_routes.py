"""What the web page is made of: its files and their headers, and the questions that it asks."""
import gzip
import json
import re

from collector import Collector, DataCase, folded
from fleet import FleetCase


def stacks_of(flame, side):
    """In samples at 100 Hz."""
    paths = [[]]
    for parent, function in list(zip(flame["parent"], flame["function"]))[1:]:
        paths.append(paths[parent] + [flame["functions"][function]["function"]])
    return {";".join(path): us / 10000 for path, us in zip(paths, flame[side]["self_us"]) if us}


class Files(DataCase):
    def test_the_page_needs_no_token_and_runs_only_its_own_script(self):
        collector = Collector(self, "--read-tokens", self.write("tokens", "0123456789abcdef"))
        for path, root in ("/", "./"), ("/fleet", "./"), ("/findings/12ab", "../"):
            reply = collector.get(path)
            self.assertIn(f'src="{root}assets/page.js?v=', reply.body.decode())
            policy = reply.headers["Content-Security-Policy"]
            self.assertRegex(policy, "default-src 'none';.*script-src 'self';")
            self.assertNotIn("unsafe", policy)
        for name in "services", "flame", "flame-diff", "rollout", "evidence", "report":
            reply = collector.send("GET", f"/api/v1/{name}", headers={"X-Requested-With": "page"})
            self.assertEqual((reply.status, reply.headers["WWW-Authenticate"].split()[0]),
                             (401, "Bearer"))

    def test_assets_are_compressed_and_kept_by_version(self):
        collector = Collector(self)
        for path in re.findall(r'"\.(/assets/[^"]*)', collector.get("/").body.decode()):
            plain, packed = (collector.send("GET", path, headers={"Accept-Encoding": codings})
                             for codings in ("br, gzip;q=0", "deflate, gzip, br;q=0"))
            self.assertEqual(gzip.decompress(packed.body), plain.body)
            self.assertIn("immutable", packed.headers["Cache-Control"])
            self.assertNotRegex(plain.body, rb"(?i)</(script|style)|<!--", "it would end a report")
        self.assertEqual(collector.get("/assets/page.js", v="old").headers["Cache-Control"],
                         "no-store")
        self.assertEqual(collector.get("/assets/other.js").status, 404)


class Questions(DataCase):
    OLD = {"main;parse": 1200, "main;serve;write": 4800}
    NEW = {"main;parse": 9000, "main;serve;send": 3000}

    def setUp(self):
        super().setUp()
        self.load(folded(self.OLD), start="2026-01-05T09:00:00Z")
        self.load(folded(self.OLD), start="2026-01-05T09:01:00Z")
        self.load(folded(self.NEW), start="2026-01-05T09:01:00Z", release="2", host="web-2")
        self.load("cron 72000\n", service="batch", start="2026-01-05T09:01:00Z")
        self.load("old 100\n", service="retired", start="2026-01-01T09:00:00Z")
        self.collector = Collector(self)

    def get(self, name, **query):
        return self.collector.get(f"/api/v1/{name}", **query)

    def test_services(self):
        self.assertEqual([(row["service"], row["gcpu"], row["cores"], row["hosts"])
                          for row in self.get("services").json()],
                         [("batch", 0.75, 6, 1), ("shop", 0.25, 2, 1.5), ("retired", 0, 0, 0)])
        earlier = self.get("services", to="2026-01-01 09:30").json()[0]
        self.assertEqual((earlier["service"], earlier["gcpu"]), ("retired", 1))

    def test_rollout(self):
        rollout = self.get("rollout", service="shop").json()
        self.assertEqual([(p["time"][11:16], p["release"], p["cores"], p["hosts"])
                          for p in rollout["points"]],
                         [("09:00", "1", 1, 1), ("09:01", "1", 1, 1), ("09:01", "2", 2, 1)])
        self.load(folded(self.NEW), start="2026-01-12T09:00:00Z", release="2")
        rollout = self.get("rollout", service="shop").json()
        self.assertEqual((rollout["step"], [(p["cores"], p["hosts"]) for p in rollout["points"]]),
                         (3600, [(1, 1), (1, 0.5), (2, 1)]))

    def test_flame_graphs(self):
        flame = self.get("flame", service="shop", release=2).json()
        self.assertEqual((stacks_of(flame, "candidate"), flame["baseline"]), (self.NEW, None))
        flame = self.get("flame-diff", service="shop", baseline=1, candidate=2, limit=5).json()
        self.assertEqual(stacks_of(flame, "baseline"), {s: 2 * n for s, n in self.OLD.items()})
        self.assertEqual(stacks_of(flame, "candidate"), {"main;parse": 9000, "main;serve": 3000})
        self.assertEqual((flame["folded_nodes"], flame["candidate"]["samples"]), (1, 12000))

    def test_refusals(self):
        for name, query, status, cause in (
                ("flame", {"limit": 200001}, 413, "limit of 200000"),
                ("flame", {"service": "shoop"}, 404, "batch"),
                ("flame-diff", {"service": "shop", "candidate": 2}, 400, "--baseline"),
                ("rollout", {}, 400, "service"), ("report", {"id": "abcdef"}, 404, "no finding")):
            reply = self.get(name, **query)
            self.assertEqual(reply.status, status)
            self.assertIn(cause, reply.error)
        explain = ("explain", "--data", self.data, "abcdef")
        self.assertIn("not both", self.refused(*explain, "--html", "--json"))
        self.assertIn("--html", self.refused(*explain, "-o", self.work / "report"))
        self.assertIn("no finding", self.refused(*explain, "--html", "-o", self.work / "report"))
        self.assertFalse((self.work / "report").exists())

    def test_top_searches_past_its_limit(self):
        rows = self.ask("top", "--data", self.data, "--search", "SE", "--limit", 2)
        self.assertEqual([row["function"] for row in rows], ["serve", "parse"])

    def test_a_large_answer_is_compressed(self):
        self.load(folded({f"main;f{n}": 1 for n in range(200)}), service="wide")
        packed = self.collector.send("GET", "/api/v1/flame", headers={"Accept-Encoding": "gzip"})
        self.assertEqual(json.loads(gzip.decompress(packed.body)), self.get("flame").json())


class Evidence(FleetCase):
    def evidence(self, finding):
        return Collector(self).get("/api/v1/evidence", id=finding["id"]).json()

    def assert_rise(self, evidence, function, factor):
        def share(side):
            stacks = stacks_of(evidence["flame"], side)
            return sum(n for stack, n in stacks.items() if stack.endswith(function)) / sum(
                n for stack, n in stacks.items() if ";search" not in stack)
        self.assertAlmostEqual(share("candidate") / share("baseline"), factor, delta=factor / 10)

    def test_a_canary_has_its_own_series_and_stacks(self):
        self.wait(4)
        culprit = self.edit("search_read_a", 3)
        self.release("v2", hosts=["host-0", "host-1"])
        self.wait(2)
        evidence = self.evidence(self.regression("search_read_a", "v2", culprit))
        old, whole, new = (evidence[key][-1]["share"]
                           for key in ("baseline_series", "series", "candidate_series"))
        self.assertTrue(1.3 * old < whole < new / 1.3, (old, whole, new))
        self.assertEqual([(point["release"], point["hosts"])
                          for point in evidence["rollout"]["points"][-2:]], [("v1", 3), ("v2", 2)])
        self.assert_rise(evidence, "search_read_a", 3)

    def test_a_shift_without_a_release_is_split_by_time(self):
        self.wait(8)
        self.factor = lambda host, frames: 3 if frames[-1] == "search_read_a" else 1
        self.wait(3)
        evidence = self.evidence(self.regression("search_read_a", None))
        self.assertEqual(evidence["candidate_series"], [])
        self.assert_rise(evidence, "search_read_a", 3)
