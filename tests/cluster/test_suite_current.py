"""The same SQL on a current ClickHouse."""
from clickhouse import Chdb
from suite import EngineCase, StoreSuite


class Current(StoreSuite, EngineCase):
    kind = Chdb
