"""Who may use a collector: tokens, TLS, client certificates and other sites' pages."""
import base64
import secrets
import signal
import ssl
import subprocess

from collector import Collector, DataCase, last_minute, window
from harness import wait_until

ROLES = ("ingest", "read", "admin")
TOP = "/api/v1/top"


class Guarded(DataCase):
    def token_flags(self, roles=ROLES):
        self.tokens = {role: secrets.token_hex(16) for role in roles}
        return [word for role, token in self.tokens.items()
                for word in (f"--{role}-tokens", self.write(role, token + "\n"))]

    def statuses(self, collector, **options):
        """Of a request that needs each of ROLES."""
        release = {"service": "shop", "release": "1", "build-id": "ab" * 20}
        return [collector.send("POST", "/api/v1/windows", window({"main": 1}, 1, last_minute()),
                               **options).status,
                collector.send("GET", TOP, **options).status,
                collector.send("POST", "/api/v1/releases", query=release, **options).status]


class Tokens(Guarded):
    def test_each_token_opens_its_own_role(self):
        collector = Collector(self, *self.token_flags())
        expected = {"ingest": [200, 403, 403], "read": [403, 200, 403], "admin": [200, 200, 200]}
        for role, token in self.tokens.items():
            self.assertEqual(self.statuses(collector, token=token), expected[role], role)
        for token in (None, "x" * 32, self.tokens["admin"][:-1], self.tokens["admin"] + "0"):
            self.assertEqual(self.statuses(collector, token=token), [401] * 3)
        for token in self.tokens.values():
            self.assertNotIn(token[:-1], collector.log())

    def test_only_the_health_check_is_open(self):
        collector = Collector(self, *self.token_flags())
        self.assertEqual(collector.get("/healthz").status, 200)
        for method, path in (("GET", "/metrics"), ("GET", "/api/v1/profile"), ("POST", "/ingest"),
                             ("POST", "/api/v1/import"), ("HEAD", "/api/v1/binaries/ab"),
                             ("PUT", "/api/v1/binaries/ab")):
            self.assertEqual(collector.send(method, path).status, 401, path)

    def test_a_role_without_a_file_is_closed(self):
        collector = Collector(self, *self.token_flags(["ingest"]))
        self.assertEqual(self.statuses(collector, token=self.tokens["ingest"]), [200, 403, 403])
        self.assertIn("--read-tokens", collector.get(TOP).error)

    def test_a_token_may_be_a_password(self):
        collector = Collector(self, *self.token_flags())
        self.assertIn("Basic", collector.get(TOP).headers["WWW-Authenticate"])
        for password, status in ((self.tokens["read"], 200), ("", 401)):
            header = b"Basic " + base64.b64encode(f"me:{password}".encode())
            self.assertEqual(collector.send("GET", TOP, headers={"Authorization": header}).status,
                             status)

    def test_tokens_change_without_a_restart(self):
        collector, new = Collector(self, *self.token_flags()), secrets.token_hex(16)
        kept = collector.connect()
        self.assertEqual(collector.send("GET", TOP, token=self.tokens["read"], on=kept).status, 200)
        self.write("read", f"\ufeff# rotated\r\n\r\n{new}\r\n")
        wait_until(lambda: collector.send("GET", TOP, token=new).status == 200, "the new token")
        self.assertEqual(collector.send("GET", TOP, token=self.tokens["read"], on=kept).status, 401)

    def test_a_bad_file_locks_nobody_out_and_holds_up_no_other(self):
        collector = Collector(self, *self.token_flags())
        self.write("read", "tooshort\n")
        self.write("admin", "")
        collector.process.send_signal(signal.SIGHUP)
        collector.wait_for_log("admin tokens in force: 0")
        collector.wait_for_log("read: line 1: .*stays in force")
        self.assertNotIn("tooshort", collector.log())
        wait_until(lambda: collector.metrics(token=self.tokens["read"])["credentials_stale"], "it")
        self.assertEqual(self.statuses(collector, token=self.tokens["admin"]), [401] * 3)

    def test_commands_say_which_token_they_lack(self):
        remote = ("--collector", Collector(self, *self.token_flags()).url)
        self.assertRegex(self.refused("top", *remote), "read token.*--token-file")
        self.assertIn("ingest token", self.load("main 1\n", "--token-file", self.work / "read",
                                                target=remote, code=2).stderr)
        self.assertEqual(self.ask("top", *remote, "--token-file", self.work / "read"), [])

    def test_unsafe_or_broken_settings_stop_the_start(self):
        # From the range that is kept for documentation: no machine can listen on it.
        serve, beyond = ("serve", "--data", self.data), ("--listen", "192.0.2.1:7480")
        for flags, cause in ((beyond, "--allow-unauthenticated"),
                             ((*beyond, *self.token_flags()), "--allow-plaintext"),
                             (("--tls-cert", "cert.pem"), "--tls-key"),
                             (("--read-tokens", self.work / "gone"), "gone"),
                             (("--read-tokens", self.write("weak", "secret")), "16 characters")):
            with self.subTest(cause):
                self.assertIn(cause, self.refused(*serve, *flags))
                self.assertFalse(self.data.exists())


class Pages(Guarded):
    def test_another_site_s_page_is_turned_away(self):
        collector = Collector(self)
        for headers in ({"Origin": "https://other.invalid"}, {"Host": "other.invalid"},
                        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}):
            self.assertEqual(self.statuses(collector, headers=headers), [403] * 3, headers)
        self.assertEqual(self.statuses(collector, headers={"Origin": collector.url}), [200] * 3)
        link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        self.assertEqual(collector.send("GET", TOP, headers=link).status, 200)


class Certificates(Guarded):
    def setUp(self):
        super().setUp()
        self.certify("ca")
        self.certify("server", "ca", "serverAuth")
        self.flags = ["--tls-cert", self.work / "server.pem", "--tls-key", self.work / "server.key"]

    def certify(self, name, issuer=None, purpose="clientAuth"):
        leaf = ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key", "-addext",
                "subjectAltName=IP:127.0.0.1", "-addext", f"extendedKeyUsage={purpose}", "-addext",
                "basicConstraints=CA:FALSE"]
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-keyout",
                        f"{name}.key", "-out", f"{name}.pem", *(leaf if issuer else [])],
                       cwd=self.work, check=True, capture_output=True)

    def context(self, name=None):
        context = ssl.create_default_context(cafile=self.work / "ca.pem")
        if name:
            context.load_cert_chain(self.work / f"{name}.pem", self.work / f"{name}.key")
        return context

    def test_commands_verify_the_collector(self):
        remote = ("--collector", Collector(self, *self.flags, tls=self.context()).url)
        self.assertIn("certificate", self.refused("top", *remote))
        self.load("main 5\n", "--tls-ca", self.work / "ca.pem", target=remote)
        self.assertEqual(self.stacks(), {"main": 5})

    def test_large_bodies_pass_both_ways(self):
        collector = Collector(self, *self.flags, tls=self.context())
        text = "".join(sorted(f"main;f{secrets.token_hex(500)} 1\n" for _ in range(3000)))
        labels = {"service": "shop", "release": 1, "host": "h", "time": "1h"}
        self.assertEqual(collector.send("POST", "/api/v1/import", text, labels).status, 200)
        self.assertTrue(collector.get("/api/v1/profile", format="folded").body.decode() == text)

    def test_a_renewed_certificate_breaks_no_connection(self):
        collector = Collector(self, *self.flags, tls=self.context())

        def serial():
            connection = collector.connect()
            connection.connect()
            return connection.sock.getpeercert()["serialNumber"]

        first, kept = serial(), collector.connect()
        self.assertEqual(collector.send("GET", TOP, on=kept).status, 200)
        self.certify("server", "ca", "serverAuth")
        collector.process.send_signal(signal.SIGHUP)
        wait_until(lambda: serial() != first, "the new certificate")
        self.assertEqual(collector.send("GET", TOP, on=kept).status, 200)

    def test_a_client_certificate_alone_may_only_send(self):
        self.certify("other-ca")
        self.certify("agent", "ca")
        self.certify("stranger", "other-ca")
        authority = self.write("clients.pem", (self.work / "ca.pem").read_bytes())
        collector = Collector(self, *self.flags, *self.token_flags(["admin"]), "--tls-client-ca",
                              authority, tls=self.context())
        admin, agent = self.tokens["admin"], collector.connect(self.context("agent"))
        self.assertEqual(self.statuses(collector, on=agent), [200, 401, 401])
        self.assertEqual(self.statuses(collector, on=agent, token=admin), [200] * 3)
        self.assertEqual(collector.get("/healthz").status, 200)
        for name in (None, "stranger", "server"):
            connection = collector.connect(self.context(name))
            self.assertEqual(self.statuses(collector, on=connection, token=admin), [403] * 3, name)

        authority.write_bytes((self.work / "other-ca.pem").read_bytes())
        collector.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.statuses(collector, on=agent) == [403] * 3, "the new authority")
        self.load("main 5\n", "--tls-ca", self.work / "ca.pem", "--tls-cert",
                  self.work / "stranger.pem", "--tls-key", self.work / "stranger.key",
                  target=("--collector", collector.url))

    def test_a_key_that_does_not_fit_is_named(self):
        self.assertIn("not the key", self.refused("serve", "--data", self.data, *self.flags[:3],
                                                  self.work / "ca.key"))
