"""Where the daemons take their settings from, and what they say about them without starting."""
import json
import os
import re
import subprocess

from harness import STACKSHIFT, Case, needs_root
from sampling import CHECKED_AGENT

AGENT, SERVE = (CHECKED_AGENT,), (STACKSHIFT, "serve")
URL = "http://127.0.0.1:1"
TOKEN = "0123456789abcdef0123"


class SettingsCase(Case):
    def write(self, name, text):
        path = self.work / "etc" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run_with(self, *command, code=0, **variables):
        environment = {**os.environ, "STACKSHIFT_CONFIG_DIR": self.work / "etc", **variables}
        done = subprocess.run(list(map(str, command)), env=environment, cwd=self.work,
                              capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def in_force(self, program, *flags, **variables):
        """(name, value, origin) of each line of --check-config."""
        text = self.run_with(*program, "--check-config", *flags, **variables).stdout
        return re.findall(r"^(\S+) = (.*?) +# (.*)$", text.replace(f"{self.work}/", ""), re.M)

    def complaint(self, program, *flags, **variables):
        done = self.run_with(*program, "--check-config", *flags, code=2, **variables)
        return done.stderr.replace(f"{self.work}/", "")


class Sources(SettingsCase):
    def test_each_source_overrides_the_weaker_ones(self):
        self.write("agent.conf", f"collector = {URL}\nhz = 1\nwindow = 1\nhost = a\nservice = a\n")
        self.write("agent.conf.d/9-late.conf", "window = 3\n")
        self.write("agent.conf.d/10-early.conf", "window = 2\nhost = b\nservice = b\n")
        self.assertCountEqual(
            self.in_force(AGENT, "--service", "d", STACKSHIFT_AGENT_HOST="c",
                          STACKSHIFT_AGENT_SERVICE="c", STACKSHIFT_AGENT_HZ=""),
            [("collector", URL, "etc/agent.conf, line 1"), ("hz", "1", "etc/agent.conf, line 2"),
             ("window", "3", "etc/agent.conf.d/9-late.conf, line 1"),
             ("host", "c", "STACKSHIFT_AGENT_HOST"), ("service", "d", "a flag")])

    def test_only_conf_files_are_drop_ins_and_they_need_no_main_file(self):
        self.write("collector.conf.d/a.conf", "keep = 9d\n")
        for name in ("b.conf.dpkg-old", "b.conf~", ".b.conf", "README"):
            self.write(f"collector.conf.d/{name}", "nonsense\n")
        (self.work / "etc/collector.conf.d/masked.conf").symlink_to(os.devnull)
        self.assertEqual([row[:2] for row in self.in_force(SERVE)], [("keep", "9d")])
        self.assertEqual(os.listdir(self.work), ["etc"])

    def test_lists_add_up_until_an_empty_value_or_a_stronger_source(self):
        def excluded(**variables):
            return [value for name, value, _ in self.in_force(AGENT, **variables)
                    if name == "exclude"]
        self.write("agent.conf", f"collector = {URL}\nexclude = a\n")
        self.write("agent.conf.d/1.conf", "exclude = b\n")
        self.assertEqual(excluded(), ["a", "b"])
        self.write("agent.conf.d/2.conf", "exclude =\nexclude = c\n")
        self.assertEqual(excluded(), ["c"])
        self.assertEqual(excluded(STACKSHIFT_AGENT_EXCLUDE="d\ne f"), ["d", "e f"])

    def test_an_empty_scope_never_means_the_whole_host(self):
        advice = "the value is empty; to sample the whole host, leave out both pid and cgroup"
        for name in "pid", "cgroup":
            variable = f"STACKSHIFT_AGENT_{name.upper()}"
            self.write("agent.conf", f"collector = {URL}\n")
            for empty in "", " \n":
                self.assertIn(f"{variable}: {name}: {advice}",
                              self.complaint(AGENT, **{variable: empty}))
            self.assertIn(f"--{name}: {advice}", self.complaint(AGENT, f"--{name}", ""))
            for empty in "", ' ""', " # to be filled in":
                self.write("agent.conf", f"collector = {URL}\npid = {os.getpid()}\n{name} ={empty}")
                self.assertIn(f"agent.conf, line 3: {name}: {advice}", self.complaint(AGENT))
        self.write("agent.conf", f"collector = {URL}\n")
        self.assertIn(("pid", str(os.getpid()), "STACKSHIFT_AGENT_PID"),
                      self.in_force(AGENT, STACKSHIFT_AGENT_PID=f"\n{os.getpid()}\n"))

    def test_a_relative_path_starts_at_its_file(self):
        self.write("agent.conf", f"collector = {URL}\nspool = unsent\n")
        self.write("agent.conf.d/a.conf", "token-file = token\n")
        self.write("agent.conf.d/token", TOKEN)
        self.assertEqual([value for _, value, _ in self.in_force(AGENT)],
                         [URL, "etc/unsent", "etc/agent.conf.d/token"])
        self.assertIn(("spool", "here", "a flag"), self.in_force(AGENT, "--spool", "here"))

    def test_so_it_does_for_any_command(self):
        (self.work / "profile").write_text("main 1\n")
        self.run_with(STACKSHIFT, "import", "--config", self.write("a/my.conf", "data = store\n"),
                      "--service=s", "--release=1", "--host=h", "profile")
        self.assertTrue((self.work / "etc/a/store").is_dir())

    def test_config_and_no_config_leave_the_machine_s_files_alone(self):
        self.write("collector.conf", "nonsense\n")
        self.write("other/my.conf.d/a.conf", "keep = 2d\n")
        self.assertIn("2d", str(self.in_force(SERVE, "--config", self.write("other/my.conf", ""))))
        self.assertEqual(self.in_force(SERVE, "--no-config", STACKSHIFT_COLLECTOR_KEEP="x"),
                         [("no-config", "yes", "a flag")])

    @needs_root
    def test_record_takes_none_of_the_agent_s_settings(self):
        self.write("agent.conf", f"collector = {URL}\nexclude = *\n")
        self.run_with(STACKSHIFT, "record", "--debug-dir", self.work, "-o", "out.folded", "--",
                      "sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done",
                      STACKSHIFT_AGENT_STACK_SIZE="x", STACKSHIFT_AGENT_EXCLUDE="*")
        self.assertTrue((self.work / "out.folded").read_text())

    def test_systemd_s_folders_are_the_weakest_source(self):
        self.write("agent.conf", f"collector = {URL}\n")
        handed = self.write("handed/agent_token", TOKEN).parent
        self.write("agent.credentials/token", TOKEN)
        systemd = {"STATE_DIRECTORY": "/state:/other", "CREDENTIALS_DIRECTORY": handed}
        self.assertEqual([value for _, value, _ in self.in_force(AGENT, **systemd)],
                         [URL, "etc/handed/agent_token", "/state"])
        self.assertEqual(self.in_force(AGENT)[1][1], "etc/agent.credentials/token")
        self.write("handed/agent_second", TOKEN)
        self.write("agent.conf.d/a.conf", "spool = /mine\ntoken-file = credential:second\n")
        self.assertEqual([value for _, value, _ in self.in_force(AGENT, **systemd)],
                         [URL, "/mine", "etc/handed/agent_second"])

    @needs_root
    def test_credentials_that_this_user_cannot_read_are_not_passed_over_in_silence(self):
        self.write("collector.credentials/read-tokens", TOKEN).parent.chmod(0)
        plain = ("setpriv", "--bounding-set=-dac_override,-dac_read_search")
        self.assertIn("are left out", self.run_with(*plain, *SERVE, "--check-config").stderr)
        self.assertEqual(self.run_with(*SERVE, "--check-config").stderr, "")

    def test_no_secret_is_printed(self):
        self.write("agent.conf", "collector = http://me:hunter2@127.0.0.1:1/\n")
        self.assertEqual(self.in_force(AGENT)[0][1], "http://(secret)@127.0.0.1:1/")
        self.write("agent.conf", "hunter2/hunter2=\n")
        self.assertNotIn("hunter2", self.complaint(AGENT))


class Mistakes(SettingsCase):
    def test_each_is_named_with_its_file_and_line(self):
        self.write("agent.conf", f"collector = {URL}\nrule = exe=/a service=a\n")
        for program, line, message in (
                (AGENT, "colector = x", "unknown setting colector; did you mean collector?"),
                (AGENT, "SPOOL_MAX = 1M", "did you mean spool-max?"),
                (AGENT, "token = x", "did you mean token-file?"),
                (AGENT, "hz 19", "expected NAME = VALUE"),
                (AGENT, "hz = fast", "hz: 'fast' is not a number"),
                (AGENT, "hz = 0.1", "--hz must be from 1"),
                (AGENT, "rule = service=x", "say what it matches"),
                (AGENT, "token-file = gone", "cannot read etc/agent.conf.d/gone"),
                (AGENT, "token-file = credential:gone", "no credential 'gone'"),
                (AGENT, "pid = redis", "not a process id"),
                (AGENT, "metrics = 9100", "expected HOST:PORT"),
                (AGENT, "config = x", "only be a flag"),
                (SERVE, "listen = 192.0.2.1:7480", "not a loopback address"),
                (SERVE, "tls-cert = cert.pem", "go together"),
                (SERVE, "read-tokens = gone", "cannot read"),
                (SERVE, "[rout payments]", ""),
                (SERVE, "keep-details = 3d", "did you mean keep-detail?")):
            with self.subTest(line):
                name = f"{'agent' if program is AGENT else 'collector'}.conf.d/a.conf"
                self.write(name, f"# a comment\n\n{line}\n")
                self.assertRegex(self.complaint(program),
                                 f"etc/{name}, line 3: .*{re.escape(message)}")

    def test_a_variable_is_named_too(self):
        self.assertIn("STACKSHIFT_COLLECTOR_KEEP: keep: 'long'",
                      self.complaint(SERVE, STACKSHIFT_COLLECTOR_KEEP="long"))
        warnings = self.run_with(*SERVE, "--check-config", STACKSHIFT_COLLECTOR_LISTN="1",
                                 STACKSHIFT_COLLECTOR_PORT="tcp://192.0.2.1:7480").stderr
        self.assertRegex(warnings, r"^.*LISTN .*did you mean STACKSHIFT_COLLECTOR_LISTEN\?\n$")

    def test_an_unconfigured_agent_says_so(self):
        self.assertIn("agent.conf", self.run_with(*AGENT, "is-configured", code=1).stderr)
        self.assertIn("`collector = URL`", self.complaint(AGENT))
        for text in (f"collector = {URL}", "nonsense"):
            self.write("agent.conf", text)
            self.run_with(*AGENT, "is-configured")


class Help(SettingsCase):
    def walk(self, *command):
        described = json.loads(self.run_with(*command, "--help-json").stdout)
        yield command, described
        for each in described["commands"]:
            yield from self.walk(*command, each["name"])

    def test_every_command_describes_itself_whatever_the_settings(self):
        self.write("agent.conf", "nonsense")
        self.write("collector.conf", "nonsense")
        found = {}
        for command, described in (*self.walk(STACKSHIFT), *self.walk(*AGENT)):
            text = self.run_with(*command, "--help").stdout
            for option in described["options"]:
                self.assertIn(f"--{option['name']} ", text)
            self.assertRegex(self.run_with(*command, "--version").stdout,
                             rf"^{command[0].name} \d+\.\d+\.\d+\n$")
            found[command[1:]] = {option["name"]: option for option in described["options"]}
        self.assertLessEqual({("release", "add"), ("export", "series"), ("doctor",)}, found.keys())
        self.assertEqual(found["serve", ]["listen"]["environment"], "STACKSHIFT_COLLECTOR_LISTEN")
        self.assertEqual([found[()][name]["needs_restart"] for name in ("pid", "hz")],
                         [True, False])
