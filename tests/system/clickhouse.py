"""ClickHouse on loopback: Debian's server, alone or as a cluster, and a current one by chdb."""
import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

from harness import BUILD, ROOT, wait_until

SERVER = shutil.which("clickhouse-server", path=os.environ["PATH"] + ":/usr/sbin")
ZOOKEEPER_JAR = "/usr/share/java/zookeeper.jar"
CLUSTER = "fleet"
# ZooKeeper gives a killed replica up after this long.
SESSION_MS = 6000


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def xml(**elements):
    """A list gives an element for each item, and a dict gives children."""
    return "".join(f"<{name}>{xml(**item) if isinstance(item, dict) else item}</{name}>"
                   for name, value in elements.items()
                   for item in (value if isinstance(value, list) else [value]))


class Daemon:
    """A process that can be killed and started again on the same folder and port."""

    def __init__(self, folder):
        self.folder, self.port, self.process = Path(folder), free_port(), None
        self.folder.mkdir(parents=True)

    def launch(self):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(list(map(str, self.command)), cwd=self.folder,
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def wait(self):
        def is_up():
            if self.process.poll() is not None:
                raise AssertionError((self.folder / "log").read_text()[-3000:])
            try:
                return self.answers()
            except OSError:
                return False
        wait_until(is_up, self.folder.name, 180)

    def start(self):
        self.launch()
        self.wait()
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()


class Engine(Daemon):
    def answers(self):
        return self.sql("SELECT 1") == "1"

    def sql(self, text):
        try:
            with urllib.request.urlopen(self.url(""), text.encode(), timeout=120) as reply:
                return reply.read().decode().strip()
        except urllib.error.HTTPError as refusal:
            raise OSError(refusal.read().decode()) from None

    def url(self, database, **parameters):
        return f"http://127.0.0.1:{self.port}/{database}?{urlencode(parameters)}".rstrip("?")


class Server(Engine):
    """`users` maps further names to passwords; `config` adds to the server's settings."""

    def __init__(self, folder, users=None, **config):
        super().__init__(folder)
        self.native_port = free_port()
        self.command = [SERVER, "--config-file=config.xml"]
        access = dict(networks=dict(ip="127.0.0.1"), profile="default", quota="default")
        (self.folder / "users.xml").write_text(xml(yandex=dict(
            profiles=dict(default=dict(background_pool_size=4, background_schedule_pool_size=4)),
            quotas=dict(default=""),
            users={name: dict(access, password=password)
                   for name, password in {"default": "", **(users or {})}.items()})))
        self.config = dict(
            logger=dict(level="warning", console=1), listen_host="127.0.0.1", http_port=self.port,
            tcp_port=self.native_port, path=f"{self.folder}/", tmp_path=f"{self.folder}/tmp/",
            users_config="users.xml", mark_cache_size=5 << 30, timezone="UTC", **config)

    def launch(self):
        (self.folder / "config.xml").write_text(xml(yandex=self.config))
        super().launch()


class Chdb(Engine):
    def __init__(self, folder):
        super().__init__(folder)
        self.command = ["node", ROOT / "tests/cluster/chdb/server.mjs", BUILD / "chdb", self.port]


class ZooKeeper(Daemon):
    def __init__(self, folder):
        super().__init__(folder)
        (self.folder / "zoo.cfg").write_text(
            f"dataDir={self.folder}\nclientPortAddress=127.0.0.1\nclientPort={self.port}\n"
            f"tickTime=500\nmaxSessionTimeout={SESSION_MS}\nforceSync=no\n"
            "admin.enableServer=false\n")
        self.command = ["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp",
                        ZOOKEEPER_JAR, "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"]

    def answers(self):
        with socket.create_connection(("127.0.0.1", self.port), 5) as connection:
            connection.sendall(b"srvr")
            return b"Mode" in connection.recv(4096)


class Cluster:
    """Two shards of two replicas: shards[s][r]."""

    def __init__(self, folder, internal_replication="true"):
        self.keeper = ZooKeeper(Path(folder) / "zookeeper")
        self.shards = [[Server(Path(folder) / f"shard-{s}-replica-{r}",
                               macros=dict(shard=s, replica=r)) for r in (1, 2)] for s in (1, 2)]
        self.nodes = sum(self.shards, [])
        shards = [dict(internal_replication=internal_replication,
                       replica=[dict(host="127.0.0.1", port=node.native_port) for node in shard])
                  for shard in self.shards]
        for node in self.nodes:
            node.config.update(
                remote_servers={CLUSTER: dict(shard=shards)},
                zookeeper=dict(node=dict(host="127.0.0.1", port=self.keeper.port),
                               session_timeout_ms=SESSION_MS),
                distributed_ddl=dict(path="/clickhouse/ddl"),
                interserver_http_host="127.0.0.1", interserver_http_port=free_port())

    def url(self, database, **parameters):
        hosts = ",".join(f"127.0.0.1:{node.port}" for node in self.nodes)
        return f"http://{hosts}/{database}?{urlencode(dict(cluster=CLUSTER, **parameters))}"

    def __enter__(self):
        try:
            self.keeper.start()
            start_all(self.nodes)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for daemon in (*self.nodes, self.keeper):
            daemon.kill()


def start_all(daemons):
    for daemon in daemons:
        daemon.launch()
    for daemon in daemons:
        daemon.wait()


def new_database():
    return f"test_{os.getpid()}_{time.monotonic_ns()}"
