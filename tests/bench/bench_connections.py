"""What a fleet's connections cost the collector, with and without TLS and client certificates."""
import os
import resource
import secrets
import ssl
import subprocess
from pathlib import Path

from collector import Collector, DataCase
from harness import PLAIN_STACKSHIFT

# Few enough that a slow machine comes back to the first before it is closed as idle.
HOSTS = 1000


def usage(pid):
    """CPU seconds and resident kilobytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return ((int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
            int(fields[21]) * resource.getpagesize() / 1024)


def run(case, name, flags, tls):
    token = secrets.token_hex(16)
    collector = Collector(case, "--ingest-tokens", case.write("tokens", token), *flags, tls=tls,
                          program=PLAIN_STACKSHIFT)
    connections = [collector.connect() for _ in range(HOSTS)]
    marks = [usage(collector.process.pid)]
    for _ in range(2):
        for connection in connections:
            reply = collector.send("HEAD", "/api/v1/binaries/" + "ab" * 20, token=token,
                                   on=connection)
            assert reply.status == 404
        marks.append(usage(collector.process.pid))
    first, later = ((marks[i + 1][0] - marks[i][0]) / HOSTS * 1e6 for i in range(2))
    kilobytes = (marks[2][1] - marks[0][1]) / HOSTS
    print(f"{name:24}{first:12.0f} us{later:12.0f} us{kilobytes:9.0f} KB")


def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    print(f"{'each connection':24}{'first request':>15}{'later one':>15}{'memory':>12}")
    for name in ("plain", "TLS", "TLS, client certificate"):
        case = DataCase()
        case.setUp()
        try:
            cert, key = case.work / "cert.pem", case.work / "key.pem"
            subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                            "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=bench", "-addext",
                            "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert],
                           check=True, capture_output=True)
            tls = ssl.create_default_context(cafile=cert)
            tls.load_cert_chain(cert, key)
            flags = ["--tls-cert", cert, "--tls-key", key] if "TLS" in name else []
            flags += ["--tls-client-ca", cert] if "client" in name else []
            run(case, name, flags, tls if flags else None)
        finally:
            case.doCleanups()


if __name__ == "__main__":
    main()
