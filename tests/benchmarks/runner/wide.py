"""The cases of `bench_wide`, each beside DuckDB or its plain loop."""
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from .comparison import CLUSTER, LOCAL, Comparison
from .engines import Engines
from .measure import Failure, measure

SPILL_MIB = 256


def compare_wide(engines: Engines, rows: int, selects: Callable[[str], bool]) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory(prefix="iskra-bench-") as temporary:
        files = Path(temporary) / "files"
        arguments = [str(files), str(rows)]
        listing = subprocess.check_output([engines.bin / "bench_wide", "list", *arguments], text=True)
        for name, setup, query, check in (line.split("\x1f") for line in listing.split("\n") if line):
            if not selects(name):
                continue
            files.mkdir()
            master = CLUSTER if name.startswith("cluster/") else LOCAL
            spills = name.startswith("spill/")
            options = ["--conf", f"spark.driver.memory={SPILL_MIB}m"] if spills else []
            ours, *loop = measure([*engines.submit(master, "bench_wide", *options), "time", *arguments, name])[0]
            if loop:
                # The loop runs in Iskra's process, so it has no peak of its own.
                yield Comparison(master, ours, replace(loop[0], peak_bytes=0), 0.5)
            else:
                limit = f"SET memory_limit = '{SPILL_MIB}MiB'; SET temp_directory = '{files}/spill';" if spills else ""
                try:
                    theirs = engines.duckdb("case", name, limit + setup, query, check)
                except Failure as failure:
                    if not spills or "OutOfMemoryException" not in str(failure):
                        raise
                    print(f"  DuckDB cannot do {name} in {SPILL_MIB} MiB, so it gets all the memory it wants", flush=True)
                    theirs = engines.duckdb("case", name, setup, query, check)
                yield Comparison(master, ours, theirs, 1)
            shutil.rmtree(files)
