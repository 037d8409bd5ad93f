"""The guest as an operator sees it: packages, services, and what the collector knows."""
import base64
import json
import subprocess

from harness import BUILD, Repository
from machine import Machine
from sampling import build

AGENT, COLLECTOR = "stackshift-agent", "stackshift"
SECRETS = "/etc/stackshift/collector.credentials"
CLIENT = (f"--collector https://localhost:7480 --tls-ca {SECRETS}/tls-cert "
          f"--token-file {SECRETS}/admin-tokens")
# The excluded services would only add dozens of libraries for the collector to read.
AGENT_SETTINGS = """collector = https://localhost:7480
window = 3
hz = 29
cpu-budget = 100%
exclude = stackshift*
exclude = systemd*
exclude = test-shell
"""


def make_files(work):
    """`hidden` is a build of its own, whose names are only in a separate debug file."""
    def run(*command):
        subprocess.run(command, cwd=work, check=True, capture_output=True)

    hidden = build("subject.c", "-g", "-Wl,--build-id=md5")
    run("objcopy", "--only-keep-debug", hidden, "hidden.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=hidden.debug", hidden, "hidden")
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost", "-keyout", "tls-key",
        "-out", "tls-cert")
    Repository(work / "shop").commit({"shop.c": "int main(void) { return 0; }\n"})
    return {"subject": build("subject.c"),
            **{name: work / name
               for name in ("hidden", "hidden.debug", "tls-key", "tls-cert", "shop")},
            **{f"{name}.deb": next(BUILD.glob(f"{name}_*.deb")) for name in (AGENT, COLLECTOR)}}


class Host(Machine):
    def __init__(self, work):
        super().__init__(work, make_files(work))

    def install(self, *packages):
        self.run("dpkg --install " + " ".join(f"/opt/{name}.deb" for name in packages))

    def write(self, path, text):
        self.run(f"base64 -d <<<{base64.b64encode(text.encode()).decode()} | "
                 f"install -D -m 644 /dev/stdin {path}")

    def configure(self):
        """TLS and tokens, from files that only root can read."""
        self.write("/etc/stackshift/agent.conf.d/50-test.conf", AGENT_SETTINGS)
        self.write("/etc/stackshift/collector.conf.d/50-test.conf", "listen = :7480\n")
        self.run(f"""umask 077; cd {SECRETS}
            cp /opt/tls-cert /opt/tls-key .
            for role in ingest admin; do head -c 24 /dev/urandom | base64 >$role-tokens; done
            cp ingest-tokens ../agent.credentials/token
            cp tls-cert ../agent.credentials/tls-ca
            systemctl restart {COLLECTOR} {AGENT}""")

    def unit(self, name=AGENT):
        return dict(line.split("=", 1) for line in self.run(
            f"systemctl show {name} -p ActiveState,MainPID,NRestarts,Result,ExecMainStatus,"
            "WatchdogTimestampMonotonic").splitlines())

    def override(self, settings):
        """Replaces the test's additions to the agent's unit."""
        self.write(f"/run/systemd/system/{AGENT}.service.d/test.conf", f"[Service]\n{settings}\n")
        self.run(f"systemctl daemon-reload; systemctl reset-failed {AGENT}")

    def log(self, name=AGENT):
        return self.run(f"journalctl --sync; journalctl --output=cat --unit={name}")

    def await_log(self, text, name=AGENT):
        self.wait_until(lambda: text in self.log(name), f"{name} to log '{text}'")

    def processes(self, name=AGENT):
        """Each process of the service by its name, as /proc/PID/status has it."""
        texts = self.run(f"""for pid in $(</sys/fs/cgroup/system.slice/{name}.service/cgroup.procs)
            do cat /proc/$pid/status; echo; done""").split("\n\n")
        states = [{key: value.strip() for key, _, value in
                   (line.partition(":") for line in text.splitlines())} for text in texts]
        return {state["Name"]: state for state in states}

    def ask(self, command):
        return json.loads(self.run(f"stackshift {command} {CLIENT} --json"))

    def stacks(self, service):
        """Samples by stack, root first."""
        text = self.attempt(f"stackshift profile {CLIENT} --service {service} --format folded")[1]
        return {stack: int(count) for stack, count in
                (line.rsplit(" ", 1) for line in text.splitlines())}

    def await_samples(self, service, path="main;heavy"):
        self.wait_until(lambda: sum(count for stack, count in self.stacks(service).items()
                                    if stack.startswith("_start;") and path in stack) >= 10,
                        f"whole stacks of {service} with {path}")

    def await_unit_samples(self, name, options=""):
        """Runs a busy service, as a user of its own, until the collector has it by its name."""
        self.run(f"systemd-run --unit={name} -p DynamicUser=yes -p CPUWeight=30 {options} "
                 "/opt/subject plain 9999")
        self.await_samples(name)
        self.run(f"systemctl stop {name}")
