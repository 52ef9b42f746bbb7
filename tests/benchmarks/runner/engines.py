"""How each engine is installed, built and started."""
import hashlib
import os
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Optional

from .measure import Command, Reading, measure, measure_whole_process

PEERS = Path(__file__).resolve().parent.parent / "peers"
PACKAGES = ["python=3.11", "pyspark=4.1.2", "python-duckdb=1.5.1", "numpy>=2"]


def each_workload(
    command: Command, workloads: Sequence[str], environment: Optional[Mapping[str, str]] = None
) -> list[Reading]:
    """Runs the workloads in one process, but for `start`, of which the whole process counts."""
    warm = [workload for workload in workloads if workload != "start"]
    readings = measure([*command, *warm], environment)[0] if warm else []
    if "start" in workloads:
        readings.append(measure_whole_process([*command, "start"], environment))
    return readings


class Engines:
    def __init__(self, build: Path, home: Path) -> None:
        self.bin = build / "bin"
        self.home = home

    def submit(self, master: str, program: str, *options: str) -> Command:
        return [self.bin / "iskra-submit", "--master", master, *options, self.bin / program]

    def iskra(self, master: str, workload: str) -> Reading:
        # The peers read the same text, which bench writes at its first use.
        if workload == "wordcount" and not self.text.exists():
            measure([self.bin / "bench", workload])
            os.sync()
        return each_workload(self.submit(master, "bench"), [workload])[0]

    def duckdb(self, *arguments: str) -> Reading:
        return measure([self.conda / "bin" / "python", PEERS / "duck.py", *arguments])[0][0]

    def plain(self, workload: str) -> Reading:
        program = self.built("plain.cpp", "plain", lambda source, out: ["g++", "-std=c++20", "-O3", "-pthread", source, "-o", out])
        return measure([program, self.text, workload])[0][0]

    def spark(self, engine: str, master: str, workloads: Sequence[str]) -> list[Reading]:
        home = self.conda / "lib" / "python3.11" / "site-packages" / "pyspark"
        compiler = ["java", "-cp", f"{home}/jars/*", "scala.tools.nsc.Main", "-usejavacp"]
        jar = self.built("Peer.scala", "peer.jar", lambda source, out: [*compiler, "-d", out, source])
        command: Command = [
            home / "bin" / "spark-submit",
            *("--driver-memory", "8g", "--driver-java-options", "-XX:+UseParallelGC"),
            *("--conf", "spark.executor.memory=4g", "--conf", "spark.executor.extraJavaOptions=-XX:+UseParallelGC"),
            *("--conf", "spark.log.level=ERROR", "--class", "org.apache.spark.peer.Peer"),
            *(jar, engine, master, self.text),
        ]
        environment = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
        return each_workload(command, workloads, environment)

    def erlang(self, workload: str) -> Reading:
        beam = self.built("peer_bench.erl", "peer_bench.beam", lambda source, out: ["erlc", "-o", out.parent, source])
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = str(unused.getsockname()[1])
        environment = {"ERL_EPMD_ADDRESS": "127.0.0.1", "ERL_EPMD_PORT": port}
        command: Command = [
            *("erl", "-noshell", "-start_epmd", "false", "-name", "near@127.0.0.1"),
            *("-kernel", "inet_dist_use_interface", "{127,0,0,1}", "-pa", beam.parent, "-s", "peer_bench", "main", workload),
        ]
        with subprocess.Popen(["epmd"], env={**os.environ, **environment}) as names:
            try:
                return measure(command, environment)[0][0]
            finally:
                names.terminate()

    @property
    def text(self) -> Path:
        return self.bin / "bench-words.txt"

    @cached_property
    def conda(self) -> Path:
        prefix = self.home / "env"
        if not prefix.exists():
            channel = ["--override-channels", "--channel", "conda-forge"]
            subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix), *channel, *PACKAGES], check=True)
        return prefix

    def built(self, name: str, product: str, command: Callable[[Path, Path], Command]) -> Path:
        """Compiles a peer's source, unless that has been done for the same text."""
        source = PEERS / name
        out = self.home / hashlib.sha256(source.read_bytes()).hexdigest()[:16] / product
        if not out.exists():
            out.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run(command(source, out), check=True)
        return out
