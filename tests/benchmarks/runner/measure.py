"""Runs an engine's program, and reads its times and its peak memory."""
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Optional, Union

Command = Sequence[Union[str, Path]]
SAMPLE_SECONDS = 0.1


class Failure(Exception):
    """A program ended badly."""


@dataclass(frozen=True)
class Reading:
    """One line of a program: ENGINE NAME SECONDS CHECK."""

    engine: str
    name: str
    seconds: float
    check: str
    peak_bytes: int


class TreeMemory:
    """The sum of the peak resident memory of a process and of each of its descendants."""

    def __init__(self, root: int) -> None:
        self._peaks = {root: 0}
        self._strangers: set[int] = set()
        self._lock = threading.Lock()

    def sample(self) -> int:
        with self._lock:
            for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
                if pid not in self._strangers:
                    self._look_at(pid)
            return sum(self._peaks.values())

    def _look_at(self, pid: int) -> None:
        try:
            lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
        except OSError:  # It has just ended.
            return
        status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
        if pid not in self._peaks and int(status["PPid"][0]) not in self._peaks:
            self._strangers.add(pid)
        elif "VmHWM" in status:
            # The latest and not the greatest: until it calls exec, a child shows its parent's memory.
            self._peaks[pid] = int(status["VmHWM"][0]) << 10


def measure(command: Command, environment: Optional[Mapping[str, str]] = None) -> tuple[list[Reading], float]:
    """The program's lines, each with the peak memory up to then, and how long the whole process took."""
    readings = []
    with tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env={**os.environ, **(environment or {})}
        ) as process:
            memory, ended = TreeMemory(process.pid), threading.Event()

            def keep_sampling() -> None:
                while not ended.wait(SAMPLE_SECONDS):
                    memory.sample()

            threading.Thread(target=keep_sampling, daemon=True).start()
            try:
                for line in process.stdout or []:
                    if len(words := line.split()) == 4 and words[2].replace(".", "").isdigit():
                        readings.append(Reading(words[0], words[1], float(words[2]), words[3], memory.sample()))
                _, status, usage = os.wait4(process.pid, 0)
            finally:
                ended.set()
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0 or not readings:
            errors.seek(0)
            raise Failure(f"{command[0]} ended with status {process.returncode}:\n{errors.read()[-2000:]}")
    # The process may have gone before its last line was read.
    readings[-1] = replace(readings[-1], peak_bytes=max(readings[-1].peak_bytes, usage.ru_maxrss << 10))
    return readings, seconds


def measure_whole_process(command: Command, environment: Optional[Mapping[str, str]] = None) -> Reading:
    """The best of three, from the start of a program that prints one line to its end."""
    runs = [measure(command, environment) for _ in range(3)]
    readings, seconds = min(runs, key=lambda run: run[1])
    return replace(readings[0], seconds=seconds)
