"""From a slow commit in Python, JavaScript or Java, through the real agent, to its name."""
import json
import subprocess

from collector import Collector
from harness import AGENT, PLAIN_STACKSHIFT, Repository, needs_root
from runtimes import DEBIAN_PYTHON, FLAGS, RuntimeCase, compile_java, remove_perf_maps

SECONDS = 14
# Each service works a fifth of the time. It finds a product, and a namesake finds a customer.
PYTHON = {
    "main.py": """
import sys, time
from catalog import search as products
from customers import search as customers

def serve(number):
    products.Index().find(f"code-{number % 200}")
    customers.Index().find(number)

end = time.time() + float(sys.argv[1])
while (start := time.time()) < end:
    for number in range(200):
        serve(number)
    time.sleep(4 * min(time.time() - start, 0.01))
""",
    "catalog/__init__.py": "",
    "catalog/search.py": """
CODES = [f"code-{number}" for number in range(200)]

class Index:
    def find(self, wanted):
        for code in CODES:
            if code == wanted:
                return code
""",
    "customers/__init__.py": "",
    "customers/search.py": """
class Index:
    def find(self, number):
        for _ in range(300):
            number = number * 31 % 1009
        return number
""",
}
JAVASCRIPT = {
    "package.json": "{}\n",
    "main.js": """
const products = require("./catalog/search.js"), customers = require("./customers/search.js");
const end = Date.now() + 1000 * process.argv[2];

// As a framework's router would, this keeps the compiler from inlining the methods.
const dispatch = (index, key) => Reflect.get(index, "find").call(index, key);

function serve() {
  const start = performance.now();
  for (let number = 0; number < 400; number++) {
    dispatch(new products.Index(), "code-" + number % 200);
    dispatch(new customers.Index(), number);
  }
  if (Date.now() < end) setTimeout(serve, 4 * Math.min(performance.now() - start, 10));
}
serve();
""",
    "catalog/search.js": """
const CODES = Array.from({ length: 200 }, (_, number) => "code-" + number);

exports.Index = class Index {
  find(wanted) {
    for (const code of CODES) if (code === wanted) return code;
  }
};
""",
    "customers/search.js": """
exports.Index = class Index {
  find(number) {
    for (let i = 0; i < 2000; i++) number = number * 31 % 1009;
    exports.last = number;
  }
};
""",
}
JAVA = {
    "Main.java": """
public class Main {
    static volatile Object found;

    public static void main(String[] arguments) throws Exception {
        long end = System.nanoTime() + 1_000_000_000L * Long.parseLong(arguments[0]);
        for (long start; (start = System.nanoTime()) < end; ) {
            for (int number = 0; number < 400; number++) {
                found = new catalog.Index().find("code-" + number % 200);
                found = new customers.Index().find(number);
            }
            Thread.sleep(4 * Math.min(System.nanoTime() - start, 10_000_000) / 1_000_000);
        }
    }
}
""",
    "catalog/Index.java": """
package catalog;

public class Index {
    static final String[] CODES =
        java.util.stream.IntStream.range(0, 200).mapToObj(n -> "code-" + n).toArray(String[]::new);

    public String find(String wanted) {
        for (String code : CODES) if (code.equals(wanted)) return code;
        return null;
    }
}
""",
    "customers/Index.java": """
package customers;

public class Index {
    public int find(int number) {
        for (int i = 0; i < 1000; i++) number = number * 31 % 1009;
        return number;
    }
}
""",
}
# The files, the slow edit, and the function's name in profiles and in the source.
SERVICES = {
    "python": (PYTHON, "code == wanted", "code.upper() == wanted.upper()", "Index.find",
               "Index.find"),
    "node": (JAVASCRIPT, "code === wanted", "code.toUpperCase() === wanted.toUpperCase()", "find",
             "Index.find"),
    "jvm": (JAVA, "code.equals(wanted)", "code.toUpperCase().equals(wanted.toUpperCase())",
            "catalog.Index.find", "catalog.Index.find"),
}


def edited(files, old, new):
    return {path: text.replace(old, new) for path, text in files.items() if old in text}


@needs_root
class Blame(RuntimeCase):
    def unpack(self, service, repo, release):
        """Each release has a folder of its own, as on a host. Returns its command."""
        folder = self.work / f"{service}-releases" / release
        repo.git("worktree", "add", "--detach", folder)
        self.stackshift("release", "add", "--data", self.data, "--service", service, "--release",
                        release, "--repo", repo.path, "--commit", "HEAD")
        if service == "jvm":
            # C2 would give part of this one's inlined arithmetic to its caller, more in some runs.
            return ["java", "-XX:CompileCommand=quiet",
                    "-XX:CompileCommand=dontinline,customers.*::*", "-cp",
                    compile_java(*folder.rglob("*.java")), "Main"]
        return ["node", folder / "main.js"] if service == "node" else [DEBIAN_PYTHON,
                                                                       folder / "main.py"]

    def make_history(self, service):
        """Returns the slow commit, and the commands of the releases before and after it."""
        files, fast, slow, *_ = SERVICES[service]
        repo = Repository(self.work / service)
        repo.commit(files, "Open the shop")
        before = self.unpack(service, repo, "v1")
        repo.commit(edited(files, "* 31 %", "* 37 %"), "Spread customers more evenly")
        culprit = repo.commit(edited(files, fast, slow), "Accept product codes in any case")
        repo.commit({"README.md": "A shop.\n"}, "Describe the shop")
        return culprit, [before, self.unpack(service, repo, "v2")]

    def run_release(self, collector, release, commands):
        runs = [self.hold(*command, SECONDS, stderr=subprocess.DEVNULL, environment={
                    **FLAGS, "OTEL_SERVICE_NAME": service,
                    "OTEL_RESOURCE_ATTRIBUTES": f"service.version={release}"})
                for service, command in commands.items()]
        agent = self.agent(*(f"--pid={run.pid}" for run in runs), "--collector", collector.url,
                           "--window=1", "--no-upload-binaries", program=AGENT)
        for run in runs:
            run.stdin.close()
        self.assertEqual([run.wait(120) for run in runs], [0] * len(runs))
        agent.stop()

    def test_each_runtimes_slow_commit_is_blamed_and_labelled(self):
        self.HZ = 1999
        self.addCleanup(remove_perf_maps, self.work)
        collector = Collector(self, "--base-step=1s", "--grain=1s", "--detect-every=1h",
                              program=PLAIN_STACKSHIFT)
        histories = {service: self.make_history(service) for service in SERVICES}
        for number, release in enumerate(("v1", "v2")):
            self.run_release(collector, release, {service: commands[number] for service,
                                                  (_, commands) in histories.items()})
        collector.stop()
        findings = self.ask("detect", "--data", self.data, "--min-delta", "5%")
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
        labels = {(row["function"], row["path"].split("/")[0], row["label"] == "regression")
                  for row in rows if row["service"] == service}
        namesake = source_name.replace("catalog", "customers")
        self.assertEqual(labels, {(source_name, "catalog", True), (namesake, "customers", False)})
