"""One job on Iskra and on a peer, and the file that keeps the latest of each."""
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Optional

from .measure import Reading

LOCAL = "local[2]"
CLUSTER = "local-cluster[2,1,4096]"
PEER_NAMES = {
    "duckdb": "DuckDB",
    "plain": "plain C++",
    "erlang": "Erlang",
    "spark-rdd": "Spark",
    "spark-sql": "Spark SQL",
    "spark-rpc": "Spark's RPC",
}


@dataclass(frozen=True)
class Comparison:
    master: str
    iskra: Reading
    peer: Reading
    target: Optional[float]  # The least ratio that will do.

    @property
    def key(self) -> tuple[str, str, str]:
        return self.iskra.name, self.master, self.peer.engine

    @property
    def is_wide(self) -> bool:
        return "/" in self.iskra.name

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.iskra.seconds

    @property
    def agrees(self) -> bool:
        return self.iskra.check == self.peer.check

    @property
    def misses(self) -> bool:
        return self.target is not None and self.ratio < self.target


class Results:
    """Each comparison is replaced whole, so its two times always come from one sitting."""

    def __init__(self, path: Path) -> None:
        self._path = path
        rows = json.loads(path.read_text()) if path.exists() else []
        loaded = (Comparison(row["master"], Reading(**row["iskra"]), Reading(**row["peer"]), row["target"]) for row in rows)
        self._by_key = {comparison.key: comparison for comparison in loaded}

    def add(self, comparison: Comparison) -> None:
        self._by_key[comparison.key] = comparison
        self._path.write_text(json.dumps([asdict(each) for each in self.all()], indent=1))

    def all(self) -> list[Comparison]:
        return list(self._by_key.values())
