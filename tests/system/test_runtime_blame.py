"""From a slow commit in Python, JavaScript or Java, through the real agent, to its name."""
import json
import signal
import subprocess
import time

from collector import Collector
from harness import AGENT, PLAIN_STACKSHIFT, Repository, needs_root
from runtimes import DEBIAN_PYTHON, FLAGS, RuntimeCase, compile_java, perf_map
from sampling import CLEAN_ENVIRONMENT

WINDOWS = 20  # of a second each, for each release
# Each service warms up, and then works a fifth of the time in its packages' Index.find. The
# detector learns what noise is from the functions that did not change, so there are many.
STEADY = ("customers", *(f"part{number}" for number in range(23)))
PACKAGES = ("catalog", *STEADY)
PYTHON = {
    "main.py": """
import importlib, time

INDEXES = [importlib.import_module(name + ".search").Index() for name in PACKAGES]

def serve():
    for number in range(200):
        for index in INDEXES:
            index.find(number)

print("ready", flush=True)
while True:
    start = time.process_time()
    serve()
    time.sleep(4 * (time.process_time() - start))
""".replace("PACKAGES", json.dumps(PACKAGES)),
    "catalog/search.py": """
CODES = [f"code-{number}" for number in range(200)]

class Index:
    def find(self, number):
        wanted = CODES[number]
        for code in CODES:
            if code == wanted:
                return code
""",
    **{f"{package}/__init__.py": "" for package in PACKAGES},
    **{f"{package}/search.py": """
class Index:
    def find(self, number):
        for _ in range(6):
            number = number * 31 % 1009
        return number
""" for package in STEADY},
}
JAVASCRIPT = {
    "package.json": "{}\n",
    "main.js": """
const indexes = PACKAGES.map((name) => new (require(`./${name}/search.js`).Index)());
const never = new Int32Array(new SharedArrayBuffer(4));

function serve() {
  for (let round = 0; ; round++) {
    const start = performance.now();
    for (let number = 0; number < 2000; number++)
      for (const index of indexes) index.find(number % 200);
    if (round === 30) require("fs").writeSync(1, "ready\\n");
    if (round > 30) Atomics.wait(never, 0, 0, 4 * Math.min(performance.now() - start, 20));
  }
}
serve();
""".replace("PACKAGES", json.dumps(PACKAGES)),
    "catalog/search.js": """
const CODES = Array.from({ length: 1200 }, (_, number) => 7 * number);

exports.Index = class Index {
  find(number) {
    const wanted = CODES[2 * number];
    let found = -1;
    for (let i = 0; i < CODES.length && found < 0; i++) if (CODES[i] === wanted) found = i;
    return found;
  }
};
""",
    **{f"{package}/search.js": """
exports.Index = class Index {
  find(number) {
    for (let i = 0; i < 10; i++) number = number * 31 % 1009;
    return number;
  }
};
""" for package in STEADY},
}
# As with app.get("/products", (request, response) => ...), which is outside any function.
HANDLER = {**JAVASCRIPT, "catalog/search.js": """
const CODES = Array.from({ length: 1200 }, (_, number) => 7 * number), routes = [];

routes.push((number) => {
  let found = -1;
  for (let i = 0; i < CODES.length && found < 0; i++) if (CODES[i] === 14 * number) found = i;
  return found;
});
exports.Index = class Index { find = routes[0]; };
"""}
JAVA = {
    "Main.java": """
import java.util.function.IntUnaryOperator;

public class Main {
    static volatile int found;

    public static void main(String[] arguments) throws Exception {
        IntUnaryOperator[] indexes = {INDEXES};
        for (int round = 0; ; round++) {
            long start = System.nanoTime();
            for (int number = 0; number < 6000; number++)
                for (IntUnaryOperator index : indexes) found = index.applyAsInt(number % 200);
            if (round == 60) System.out.println("ready");
            if (round > 60) Thread.sleep(Math.min(System.nanoTime() - start, 20_000_000) / 250_000);
        }
    }
}
""".replace("INDEXES", ", ".join(f"new {package}.Index()::find" for package in PACKAGES)),
    "catalog/Index.java": """
package catalog;

public class Index {
    static final int[] CODES = java.util.stream.IntStream.range(0, 3000).map(n -> 7 * n).toArray();

    public int find(int number) {
        int wanted = CODES[5 * number];
        int found = -1;
        for (int i = 0; i < CODES.length && found < 0; i++) if (CODES[i] == wanted) found = i;
        return found;
    }
}
""",
    **{f"{package}/Index.java": f"package {package};" + """

public class Index {
    public int find(int number) {
        for (int i = 0; i < 20; i++) number = Integer.rotateLeft(number * number, 7) ^ i;
        return number * 31 % 1009;
    }
}
""" for package in STEADY},
}
# The files, the slow edit, and the function's name in profiles and in the source.
SERVICES = {
    "python": (PYTHON, "code == wanted", "code.upper() == wanted.upper()", "Index.find",
               "Index.find"),
    "node": (JAVASCRIPT, " && found < 0", "", "find", "Index.find"),
    "handler": (HANDLER, " && found < 0", "", "<anonymous>", None),
    "jvm": (JAVA, " && found < 0", "", "catalog.Index.find", "catalog.Index.find"),
}


def edited(files, package, old, new):
    return {path: text.replace(old, new) for path, text in files.items()
            if path.startswith(package)}


@needs_root
class Blame(RuntimeCase):
    def unpack(self, service, repo, release):
        """Each release has a folder of its own, as on a host. Returns its command."""
        folder = self.work / f"{service}-releases" / release
        repo.git("worktree", "add", "--detach", folder)
        self.stackshift("release", "add", "--data", self.data, "--service", service, "--release",
                        release, "--repo", repo.path, "--commit", "HEAD")
        if service == "jvm":
            return ["java", "-Xmx16m", "-cp", compile_java(*folder.rglob("*.java")), "Main"]
        if service == "python":
            return [DEBIAN_PYTHON, folder / "main.py"]
        return ["node", folder / "main.js"]

    def make_history(self, service):
        """Returns the slow commit, and the commands of the releases before and after it."""
        files, fast, slow, *_ = SERVICES[service]
        repo = Repository(self.work / service)
        repo.commit(files, "Open the shop")
        before = self.unpack(service, repo, "v1")
        repo.commit(edited(files, "customers", "* 31 %", "* 37 %"), "Spread customers more evenly")
        culprit = repo.commit(edited(files, "catalog", fast, slow), "Find codes more thoroughly")
        repo.commit({"README.md": "A shop.\n"}, "Describe the shop")
        return culprit, {"v1": before, "v2": self.unpack(service, repo, "v2")}

    def start_stopped(self, service, release, command):
        """Seconds stand in for minutes here, so starting must not be a part of what is sampled."""
        process = self.start_paused(*command, stderr=subprocess.DEVNULL, env={
            **CLEAN_ENVIRONMENT, **FLAGS, "OTEL_SERVICE_NAME": service,
            "OTEL_RESOURCE_ATTRIBUTES": f"service.version={release}"})
        self.addCleanup(perf_map(process.pid).unlink, missing_ok=True)
        process.send_signal(signal.SIGSTOP)
        return process

    def run_in_turn(self, collector, releases):
        agent = self.agent(*(f"--pid={each.pid}" for processes in releases for each in processes),
                           "--collector", collector.url, "--window=1", "--no-upload-binaries",
                           program=AGENT)
        for number, processes in enumerate(releases, 1):
            time.sleep(-time.time() % 1)  # to the start of a window
            for process in processes:
                process.send_signal(signal.SIGCONT)
            agent.wait_for("windows_sent_total", number * WINDOWS)
            time.sleep((0.95 - time.time()) % 1)
            for process in processes:
                process.send_signal(signal.SIGSTOP)
        agent.stop()
        collector.stop()

    def test_each_runtimes_slow_commit_is_blamed_and_labelled(self):
        self.HZ = 3999
        collector = Collector(self, "--base-step=1s", "--grain=1s", "--detect-every=1h",
                              program=PLAIN_STACKSHIFT)
        histories = {service: self.make_history(service) for service in SERVICES}
        self.run_in_turn(collector, [[self.start_stopped(service, release, commands[release])
                                      for service, (_, commands) in histories.items()]
                                     for release in ("v1", "v2")])
        findings = self.ask("detect", "--data", self.data, "--min-delta=5%")
        self.stackshift("export", "--data", self.data, "--include-filtered", "-o",
                        self.work / "tuples.jsonl")
        rows = [json.loads(line) for line in (self.work / "tuples.jsonl").read_text().splitlines()]
        for service, (*_, sampled_name, source_name) in SERVICES.items():
            with self.subTest(service):
                self.check(service, histories[service][0], sampled_name, source_name, findings,
                           rows)

    def check(self, service, culprit, sampled_name, source_name, findings, rows):
        own = [each for each in findings if each["service"] == service]
        story = [(each["kind"], each["function"], each["share_before"], each["share_after"],
                  [(one["subject"], one["confidence"]) for one in each["suspects"]])
                 for each in own]
        blamed = {(each["function"], each["release"], suspect["commit"]) for each in own
                  for suspect in each["suspects"]
                  if each["kind"] == "regression" and suspect["confidence"] >= 0.5}
        self.assertEqual(blamed, {(sampled_name, "v2", culprit)}, story)
        if not source_name:
            return
        labels = {(row["function"], row["path"].split("/")[0], row["label"] == "regression")
                  for row in rows if row["service"] == service}
        namesake = source_name.replace("catalog", "customers")
        self.assertEqual(labels, {(source_name, "catalog", True), (namesake, "customers", False)})
