"""The store's tests on Debian's ClickHouse."""
from clickhouse import Server
from suite import EngineCase, StoreSuite


class Debian(StoreSuite, EngineCase):
    kind = Server
