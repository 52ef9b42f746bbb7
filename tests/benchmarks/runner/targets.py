"""The workloads of `bench`, each beside the peer that its target names."""
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple, Optional

from .comparison import CLUSTER, LOCAL, Comparison
from .engines import Engines
from .measure import Reading


class Target(NamedTuple):
    workload: str
    master: str
    peer: str
    ratio: Optional[float]


DATA = ["wordcount", "reduce_few", "reduce_many", "sort", "join"]
MESSAGES = {"send_local": 1, "ask_local": 1, "send_remote": 8, "ask_remote": 2}
SCHEDULING = {"tiny_jobs": 50, "many_tasks": 30, "start": 100}

TARGETS = [
    *(Target(name, LOCAL, "duckdb", ratio) for name, ratio in zip([*DATA, "pagerank"], [3, 1, 2, 2, 2, 2])),
    Target("kmeans", LOCAL, "plain", 1 / 1.1),
    *(Target(name, LOCAL, "erlang", ratio) for name, ratio in MESSAGES.items()),
    *(Target(name, LOCAL, "spark-rdd", ratio) for name, ratio in SCHEDULING.items()),
    *(Target(name, CLUSTER, "spark-rdd", 15) for name in ["wordcount", "reduce_many", "sort", "join", *SCHEDULING]),
]

WITHOUT_TARGET = [
    *(Target(name, LOCAL, "plain", None) for name in DATA),
    *(Target(name, LOCAL, "spark-rdd", None) for name in [*DATA, "pagerank", "kmeans"]),
    *(Target(name, LOCAL, "spark-sql", None) for name in DATA if name != "sort"),
    *(Target(name, LOCAL, "spark-rpc", None) for name in MESSAGES),
    *(Target(name, CLUSTER, "spark-rdd", None) for name in ["reduce_few", "pagerank", "kmeans"]),
]


def compare_targets(engines: Engines, targets: list[Target]) -> Iterator[Comparison]:
    alone: dict[str, Callable[[str], Reading]] = {
        "duckdb": lambda workload: engines.duckdb("workload", workload, str(engines.text)),
        "plain": engines.plain,
        "erlang": engines.erlang,
    }
    for (master, peer), group in groupby(targets, lambda target: (target.master, target.peer)):
        ratios = {target.workload: target.ratio for target in group}
        if peer in alone:
            for workload, ratio in ratios.items():
                yield Comparison(master, engines.iskra(master, workload), alone[peer](workload), ratio)
        else:
            # Spark's workloads share a process, which spares them its start and gives them a warm compiler.
            ours = {workload: engines.iskra(master, workload) for workload in ratios}
            for theirs in engines.spark(peer, master, list(ratios)):
                yield Comparison(master, ours[theirs.name], theirs, ratios[theirs.name])
