"""Every command gives the same answer from ClickHouse as from a data folder."""
import os
import subprocess

from clickhouse import Cluster, Server, free_port, new_database
from collector import Collector, DataCase
from fleet import START, FleetCase
from harness import wait_until
from suite import EngineCase

WRITERS = ("import", "release", "detect")


class BothStores(FleetCase, EngineCase):
    kind = Cluster

    def setUp(self):
        self.store = self.engine.url(new_database())
        super().setUp()

    def stackshift(self, *args, **options):
        """What writes to the folder is done to the store as well, and must print the same."""
        os.environ["XDG_CACHE_HOME"] = str(self.work / "cache")
        done = super().stackshift(*args, **options)
        if args[0] in WRITERS and self.data in args:
            other = [{"--data": "--store", self.data: self.store}.get(word, word) for word in args]
            self.assertEqual(super().stackshift(*other, **options).stdout, done.stdout)
        return done

    def answers(self, *target):
        found = self.findings[0]["id"]
        edge = ("--from", START + 3600 * 3 + 900, "--to", START + 3600 * 7)
        answers = [self.ask(*question, *target) for question in (
            ("top",), ("top", "--service", "shop", *edge), ("release", "list"), ("findings",),
            ("series", "--function", "cart_read_a"), ("explain", found),
            ("diff", "--service", "shop", "--baseline", "v1", "--candidate", "v2"))]
        answers.append(sorted(self.stackshift("profile", "--format", "folded", *edge,
                                              *target).stdout.splitlines()))
        for kind in ("jsonl", "csv", "parquet"):
            for flags in (("--include-filtered",), ("series", "--step", "15m")):
                path = self.work / f"export.{kind}"
                self.stackshift("export", *flags, "--format", kind, "-o", path, *target)
                answers.append(path.read_bytes())
        return answers

    def assert_same(self, url):
        for there, here in zip(self.answers("--store", url), self.answers("--data", self.data)):
            self.assertEqual(there, here)

    def test_a_replayed_fleet_and_its_copy(self):
        self.wait(6)
        self.busywork()
        culprit = self.edit("cart_read_a", 1.6)
        self.release("v2", hosts=["host-0", "host-1"])
        self.wait(1.25)
        self.deploy("v2")
        self.wait(5)
        self.regression("cart_read_a", "v2", culprit)
        self.assertIn("cart_read_a", self.tuples("v2"))

        copy = self.engine.url(new_database())
        migrate = ("migrate", "--data", self.data, "--store", copy)
        self.assertEqual(self.ask(*migrate)["periods_copied"], 1)
        self.deploy("v1")
        self.steps += 48
        self.wait(3)
        report = self.ask(*migrate)
        self.assertEqual((report["periods_kept"], report["periods_copied"]), (1, 1))
        self.assert_same(self.store)
        self.assert_same(copy)
        for url in (self.store, copy):
            self.assertEqual(self.ask("check", "--store", url)["samples"], report["samples"])
        self.assertIn("samples of its own",
                      self.refused("migrate", "--data", self.data, "--store", self.store))
        collector = Collector(self, "--store", copy, data=self.work / "cache")
        wait_until(lambda: collector.metrics()['task_runs_total{task="compaction"}'], "a heartbeat")
        self.assertIn("a collector is using", self.refused(*migrate))


class Misconfigured(DataCase):
    def test_a_cluster_that_would_double_every_row_is_refused(self):
        with Cluster(self.work / "cluster", internal_replication="false") as cluster:
            self.assertIn("internal_replication",
                          self.refused("migrate", "--store", cluster.url("cpu")))


class Access(DataCase):
    def setUp(self):
        super().setUp()
        os.environ["XDG_CACHE_HOME"] = str(self.work / "cache")
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                        "/CN=store", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem",
                        "-out", "cert.pem"], cwd=self.work, check=True, capture_output=True)
        self.tls_port = free_port()
        self.server = self.enterContext(Server(
            self.work / "server", users={"profiler": "open sesame"}, https_port=self.tls_port,
            openSSL=dict(server=dict(certificateFile=self.work / "cert.pem",
                                     privateKeyFile=self.work / "key.pem",
                                     verificationMode="none"))))

    def test_tls_and_a_password(self):
        store = ("--store", f"https://profiler@127.0.0.1:{self.tls_port}")
        trust = ("--store-ca", self.work / "cert.pem")
        password = ("--store-password-file", self.write("password", "\ufeffopen sesame\r\n\r\n"))
        wrong = ("--store-password-file", self.write("wrong", "closed sesame\n"))

        self.load("main;work 3\n", target=(*store, *trust, *password))
        self.assertIn("certificate", self.refused("top", *store, *password))
        refusal = self.refused("top", *store, *trust, *wrong)
        self.assertIn("Wrong password", refusal)
        self.assertNotIn("sesame", refusal)
        collector = Collector(self, *store, *trust, *password)
        self.assertEqual(len(collector.get("/api/v1/top").json()), 2)
        settings = self.stackshift("serve", "--check-config", *store, *trust, *password).stdout
        self.assertIn("store-password-file", settings)
        self.assertNotIn("sesame", collector.log() + settings)
        self.assertFalse((self.data / "stackshift.db").exists())

    def test_a_store_that_does_not_fit_is_left_alone(self):
        url = self.server.url("cpu")
        self.assertIn("there is no stackshift data", self.refused("top", "--store", url))
        self.assertIn("no cluster named nope", self.refused("migrate", "--store",
                                                            f"{url}?cluster=nope"))
        self.assertIn("name their cluster", self.refused(
            "migrate", "--store", url.replace("//", f"//127.0.0.1:{free_port()},")))
        self.assertNotIn("cpu", self.server.sql("SHOW DATABASES"))
        self.stackshift("migrate", "--store", url, "--base-step", 10)
        self.assertIn("base step of 10s", self.refused("serve", "--store", url, "--base-step", 60,
                                                       "--listen", "127.0.0.1:0"))
        self.assertIn("a single server", self.refused("top", "--store", f"{url}?cluster=other"))
        self.assertIn("its own tools", self.refused("backup", "--store", url, self.work / "copy"))
        self.server.sql("INSERT INTO cpu.facts (kind, version) VALUES (1, 999)")
        self.assertIn("newer stackshift", self.refused("top", "--store", url))

    def test_a_copy_of_a_folder_that_is_still_served_is_not_complete(self):
        store = ("--store", self.server.url("cpu"))
        collector = Collector(self)
        self.load("main;work 3\n")
        self.assertFalse(self.ask("migrate", "--data", self.data, *store, code=3)["complete"])
        self.assertIn("`stackshift migrate` again", self.refused("top", *store))
        collector.stop()
        self.assertEqual(self.ask("migrate", "--data", self.data, *store)["periods_kept"], 1)
        self.assertEqual(self.ask("top", *store), self.ask("top", "--data", self.data))

    def test_check_finds_sums_that_are_missing(self):
        store = ("--store", self.server.url("cpu"))
        self.load("main;work 3\n", target=store)
        self.assertEqual(self.ask("check", *store)["samples"], 3)
        self.server.sql("ALTER TABLE cpu.sums DROP PARTITION ID '1-1767571200'")
        self.assertIn("differs", self.refused("check", *store))
