"""DuckDB's side. Prints "duckdb NAME SECONDS CHECK" for the best of three runs. Tables are loaded off the clock.

duck.py workload NAME TEXT_FILE: a workload of docs/performance.md.
duck.py case NAME SETUP QUERY CHECK: a case of bench_wide. CHECK may be empty.
"""
# mypy: disable-error-code="import"
import sys
import time
from typing import Any, Callable

import duckdb

Column = Any  # An array of numpy's, which only the workloads pay for importing.
DIGEST = "SELECT concat_ws('/', count(*), sum(s), sum(s * s)) FROM ({})"


def mix(i: Column) -> Column:
    z = i.astype("uint64") + 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return ((z ^ (z >> 31)) >> 1).astype("int64")


def load(
    db: duckdb.DuckDBPyConnection, name: str, rows: int, key: Callable[[Column], Column], value: Callable[[Column], Column]
) -> None:
    import numpy

    db.execute(f"CREATE TABLE {name} (k BIGINT, v BIGINT)")
    # A part at a time, so that the arrays add little to the peak memory. Each is a whole number of row groups.
    part = 16 * 122_880
    for start in range(0, rows, part):
        i = numpy.arange(start, min(start + part, rows), dtype="int64")
        columns = {"k": key(i), "v": value(i)}  # noqa: F841 - DuckDB finds it by name
        db.execute(f"INSERT INTO {name} FROM columns")


def prepare(db: duckdb.DuckDBPyConnection, workload: str, text: str) -> str:
    """Loads the workload's input and returns the SQL to time; its last statement gives the check."""
    if workload == "wordcount":
        path = text.replace("'", "''")
        lines = f"read_csv('{path}', columns={{'l': 'VARCHAR'}}, header=false, auto_detect=false)"
        words = f"SELECT unnest(string_split(l, ' ')) w FROM {lines}"
        return DIGEST.format(f"SELECT count(*) s FROM ({words}) GROUP BY w")
    if workload in ("reduce_few", "reduce_many"):
        rows, keys = (100_000_000, 1000) if workload == "reduce_few" else (20_000_000, 5_000_000)
        load(db, "t", rows, lambda i: mix(i) % keys, lambda i: i % 100)
        return DIGEST.format("SELECT sum(v)::BIGINT s FROM t GROUP BY k")
    if workload == "sort":
        load(db, "t", 20_000_000, mix, lambda i: i)
        return "CREATE OR REPLACE TABLE s AS FROM t ORDER BY k; SELECT count(*) FROM s"
    if workload == "join":
        load(db, "f", 20_000_000, lambda i: mix(mix(i) % 2_000_000), lambda i: i % 100)
        load(db, "d", 2_000_000, mix, lambda i: i % 7)
        return "SELECT sum(f.v * d.v) FROM f JOIN d USING (k)"
    if workload == "pagerank":
        load(db, "e", 10_000_000, lambda i: i % 1_000_000, lambda i: mix(i) % 1_000_000)
        step = """CREATE OR REPLACE TABLE r AS SELECT e.v k, 0.15 + 0.85 * sum(share) rank
                  FROM e JOIN (SELECT k, rank / n AS share FROM r JOIN deg USING (k)) USING (k) GROUP BY e.v;"""
        return f"""CREATE OR REPLACE TABLE deg AS SELECT k, count(*) n FROM e GROUP BY k;
                   CREATE OR REPLACE TABLE r AS SELECT k, 1.0::DOUBLE rank FROM deg;
                   {step * 10} SELECT round(sum(rank * rank), 1) FROM r"""
    sys.exit(f"no workload {workload} for DuckDB")


def main(mode: str, name: str, *rest: str) -> None:
    db = duckdb.connect(config={"threads": 2})
    db.execute("SET enable_progress_bar = false")
    if mode == "workload":
        query, check = prepare(db, name, *rest), ""
    else:
        setup, query, check = rest
        db.execute(setup)
    runs = []
    for _ in range(3):
        began = time.perf_counter()
        answer = db.execute(query).fetchone()
        runs.append(time.perf_counter() - began)
    if check:
        answer = db.execute(check).fetchone()
    print(f"duckdb {name} {min(runs):.6f} {answer[0] if answer else None}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
