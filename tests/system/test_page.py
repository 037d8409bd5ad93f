"""The web page and the HTML report in Chromium. The scenarios are in tests/page."""
import json
import os
import shutil
import subprocess
import unittest
from datetime import datetime

from collector import Collector, DataCase, folded
from fleet import START, FleetCase
from harness import BUILD, ROOT, Case

TOOLS = BUILD / "npm-tools/node_modules"
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
needs_chromium = unittest.skipUnless(CHROMIUM, "chromium is not on PATH, and CHROMIUM is not set")


def run(case, *command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600,
                          env={**os.environ, "NODE_PATH": str(TOOLS), "CHROMIUM": CHROMIUM or ""})
    case.assertEqual(done.returncode, 0, done.stdout + done.stderr)
    return done.stdout


def browse(case, scenario, **settings):
    run(case, "node", ROOT / "tests/page/run.mjs", *scenario.split("."), json.dumps(settings))


class Shop(FleetCase):
    hosts = 3

    def report(self, finding, *target):
        path = self.work / f"{finding['id']}.html"
        self.stackshift("explain", *(target or ("--data", self.data)), finding["id"], "--html",
                        "-o", path)
        return path.as_uri()

    def by_cost(self):
        return sorted(self.of_kind("regression"), key=lambda finding: -finding["delta_cores"])


@needs_chromium
class TwoRegressions(Shop):
    def setUp(self):
        super().setUp()
        self.wait(4)
        self.culprit = self.edit("search_read_a", 3)
        self.edit("pay_write_b", 1.6)
        self.release("v2")
        self.wait(2)
        self.finding, _ = self.by_cost()

    def visit(self, scenario, *flags, **settings):
        browse(self, scenario, url=Collector(self, *flags).url, id=self.finding["id"],
               commit=self.culprit, **settings)
        return self.ask("explain", "--data", self.data, self.finding["id"])

    def test_from_the_list_to_the_diff_and_acknowledge_on_a_phone(self):
        finding = self.visit("oncall.listToDiffToAcknowledge", "--core-price", 0.04)
        self.assertEqual(finding["status"], "acknowledged")

    def test_every_answer_by_keyboard(self):
        history = self.visit("oncall.answerByKeyboard")["feedback_history"]
        self.assertEqual([each["action"] for each in history], ["false_alarm", "clear", "mute"])
        mute = history[-1]
        self.assertEqual((mute["by"], mute["note"]), ("night shift", "until the fix & then some"))
        span = datetime.fromisoformat(mute["until"][:-1]) - datetime.fromisoformat(mute["at"][:-1])
        self.assertAlmostEqual(span.total_seconds(), 86400, delta=60)

    def test_after_a_rollback(self):
        self.deploy("v1")
        self.wait(2)
        self.visit("oncall.resolved")

    def test_tokens(self):
        tokens = {role: f"{role}-0123456789abcdef" for role in ("read", "oncall")}
        for role, token in tokens.items():
            (self.work / role).write_text(token)
        self.visit("oncall.signIn", *(f"--{role}-tokens={self.work / role}" for role in tokens),
                   **tokens)

    def test_under_a_proxys_prefix(self):
        self.visit("oncall.behindAProxy")

    def test_a_link_from_another_site(self):
        self.visit("oncall.fromAnotherSite")

    def test_loading_and_failures(self):
        self.visit("oncall.failures")

    def test_addresses_hold_the_state(self):
        self.visit("views.addressesHoldTheState")

    def test_comparing_releases_and_times(self):
        self.visit("views.compare")

    def test_accessibility_in_both_themes_and_sizes(self):
        self.visit("views.accessibility", report=self.report(self.finding))

    def test_a_report_stands_alone(self):
        for target in (), ("--collector", Collector(self).url):
            browse(self, "views.reportStandsAlone", report=self.report(self.finding, *target),
                   commit=self.culprit)


@needs_chromium
class Markup(Shop):
    def test_it_stays_text(self):
        names = {kind: f"""{kind}'"></script></title><!--<script><img class=planted src=x>&lt"""
                 for kind in ("function", "release", "subject", "line", "service", "host", "note")}
        names["release"] = names["release"].replace('"', "")
        names["function"] = "operator" + names["function"]
        self.distort = lambda host, frames: {
            tuple(names["function"] if name == "pay_write_b" else name for name in frames): 1}
        self.wait(4)
        self.code.lines("search_read_a").append(f"log({json.dumps(names['line'])});")
        self.code.cost["search_read_a"] *= 4
        self.code.cost["pay_write_b"] *= 2.5
        self.repo.commit({"service.c": self.code.source()}, names["subject"])
        self.release(names["release"])
        self.wait(2)
        self.stackshift("import", "--data", self.data, "--service", names["service"], "--release",
                        1, "--host", names["host"], "--time", START + 5 * 3600,
                        self.work / "1.folded")

        findings = self.by_cost()
        names["function"], names["line"] = findings[1]["function"], json.dumps(names["line"])
        self.assertIn("<img class=planted", names["function"])
        collector = Collector(self)
        collector.send("POST", "/api/v1/feedback", query={
            "id": findings[0]["id"], "action": "acknowledge", "note": names["note"]})
        browse(self, "views.markupStaysText", url=collector.url, names=names,
               ids=[each["id"] for each in findings], reports=list(map(self.report, findings)))


@needs_chromium
class Extremes(DataCase):
    def test_an_empty_install_says_how_to_send_data(self):
        browse(self, "views.emptyInstall", url=Collector(self).url)

    def test_a_flame_graph_of_50000_nodes(self):
        rarest = ["main", "route_0", "step_0", *(f"nested_{n}" for n in range(40)), "needle"]
        for route in range(40):
            stacks = {f"main;route_{route};step_{step};leaf_{leaf}": 2 + route
                      for step in range(32) for leaf in range(38)}
            self.load(folded({**stacks, **({} if route else {";".join(rarest): 3})}),
                      service="large", start=f"2026-01-05T09:{route:02}:00Z")
        collector = Collector(self)
        flame = collector.get("/api/v1/flame", service="large").json()
        self.assertEqual(len(flame["parent"]), 50000)
        browse(self, "views.largeFlameGraph", url=collector.url, rarest=rarest)


class Logic(Case):
    def test_layout_diffs_and_wording(self):
        bundle = self.work / "logic.mjs"
        run(self, TOOLS / ".bin/esbuild", ROOT / "tests/page/logic.test.mjs", "--bundle",
            "--platform=node", "--format=esm", f"--outfile={bundle}")
        self.assertRegex(run(self, "node", bundle), r"pass [1-9]")
