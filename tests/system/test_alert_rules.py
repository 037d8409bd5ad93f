"""The Prometheus rules in contrib/: they fire when they should, on metrics that exist."""
import re
import ssl
import subprocess

from collector import Collector
from harness import ROOT, Case
from receivers import Receiver

RULES = ROOT / "contrib/prometheus/stackshift.rules.yml"
TESTS = RULES.with_suffix(".test.yml")


class Rules(Case):
    def test_promtool_passes_them_and_each_has_a_test(self):
        for words in ("check", "rules", RULES), ("test", "rules", TESTS):
            done = subprocess.run(["promtool", *words], capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(set(re.findall(r"- alert: (\w+)", RULES.read_text())),
                         set(re.findall(r"- alertname: (\w+)", TESTS.read_text())))

    def test_the_collector_has_the_metrics_that_they_use(self):
        key, cert = self.work / "key.pem", self.work / "cert.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=localhost", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert],
                       check=True, capture_output=True)
        collector = Collector(self, "--webhook", Receiver(self).url, "--tls-cert", cert,
                              "--tls-key", key, tls=ssl.create_default_context(cafile=cert))
        used = set(re.findall(r"stackshift_(?!agent_)(\w+)", RULES.read_text()))
        self.assertEqual(used - {name.partition("{")[0] for name in collector.metrics()}, set())
        self.assertIn("route_failing_seconds", used)
