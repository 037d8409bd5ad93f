"""POST /ingest, in the shapes that Pyroscope's SDKs give it."""
import gzip

from collector import Collector, DataCase, folded, last_minute, pprof

STACKS = {"main;parse": 300, "main;write": 100}
COMMIT = "0123456789abcdef" * 2 + "01234567"
FORM = {"Content-Type": "multipart/form-data; boundary=cut"}


def form(**fields):
    return b"".join(b'--cut\r\nContent-Disposition: form-data; name="%s"; filename="f"\r\n'
                    b"Content-Type: application/octet-stream\r\n\r\n%s\r\n" % (name.encode(), value)
                    for name, value in fields.items()) + b"--cut--\r\n"


class Ingest(DataCase):
    def setUp(self):
        super().setUp()
        self.collector, self.start = Collector(self), last_minute()

    def push(self, name, body, status=200, headers=(), per_second=1, **query):
        times = {"from": self.start * per_second, "until": (self.start + 10) * per_second}
        reply = self.collector.send("POST", "/ingest", body, {"name": name, **times, **query},
                                    headers)
        self.assertEqual(reply.status, status, reply.body)
        return reply

    def test_folded_stacks_with_their_rate_and_a_resend(self):
        for _ in range(2):
            self.push("shop.api.cpu{version=1.4, region=eu}", folded(STACKS), sampleRate=20,
                      spyName="pyspy", aggregationType="sum", units="")
        self.assertEqual(self.stacks("--service", "shop.api", "--release", "1.4"), STACKS)
        self.assertAlmostEqual(self.collector.get("/api/v1/top").json()[0]["cores"], 2)

    def test_pprof_in_a_form_with_times_in_nanoseconds(self):
        body = form(sample_type_config=b"{}", profile=gzip.compress(pprof(STACKS)))
        self.push(f"shop{{service_git_ref={COMMIT},service_repository=/srv/shop}}", body,
                  headers=FORM, per_second=10**9)
        self.assertEqual(self.stacks("--service", "shop"), STACKS)
        release, = self.collector.get("/api/v1/releases").json()
        self.assertEqual((release["release"], release["commit"], release["repo"]),
                         (COMMIT, COMMIT, None))

    def test_equal_profiles_of_two_hosts_both_count(self):
        for host in ("a", "b"):
            self.push(f"shop{{hostname={host}}}", "main 5\n")
        self.assertEqual((self.stacks(), self.collector.metrics()["hosts_reporting"]),
                         ({"main": 10}, 2))

    def test_node_s_cpu_time_is_taken_and_its_names_lose_their_lines(self):
        types = [("samples", "count", 2), ("wall", "nanoseconds", 2 * 10**7),
                 ("cpu", "nanoseconds", 10**7)]
        stacks = {"./app.js:serve:3;./app.js:parse:10": 5, "./app.js:serve:3;./app.js:parse:12": 2,
                  ":(idle):0": 90, "./app.js:(anonymous:L#7:C#21):7": 1}
        self.push("shop{}", gzip.compress(pprof(stacks, types)), format="pprof", spyName="nodespy")
        self.assertEqual(self.stacks(), {"serve;parse": 7, "<anonymous>": 1})

    def test_what_cannot_be_taken_is_refused_by_name(self):
        heap = pprof(STACKS, types=[("inuse_space", "bytes", 8)])
        labels = ",".join(f"k{n}=v" for n in range(129))
        for name, body, status, options, cause in (
                ("shop.alloc_space", "main 1", 415, {}, "alloc_space"),
                ("shop", "main 1", 415, {"units": "bytes"}, "bytes"),
                ("shop", heap, 415, {"format": "pprof"}, "inuse_space"),
                ("shop", b"FLR", 415, {"format": "jfr"}, "jfr"),
                ("shop", form(other=b"main 1"), 400, {"headers": FORM}, "'profile'"),
                ("shop", form(profile=b"main 1")[:-12], 400, {"headers": FORM}, "cut short"),
                ("shop{a=b", "main 1", 400, {}, "closing"),
                ("", "main 1", 400, {}, "name is required"),
                ("{a=b}", "main 1", 400, {}, "service"),
                ("shop", "main 1", 400, {"until": 5}, "before"),
                (f"shop{{{labels}}}", "main 1", 413, {}, "limit of 128 labels")):
            with self.subTest(cause):
                self.assertIn(cause, self.push(name, body, status, **options).error)
        self.assertEqual(self.collector.get("/api/v1/top").json(), [])
