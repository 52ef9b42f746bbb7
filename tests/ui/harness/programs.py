"""The programs under test: the probe application and iskra-report."""
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qs, urlsplit

PROGRAMS = Path(os.environ["ISKRA_PROGRAMS"]).resolve()

# It would run, load from outside or end an element, if a page took it for markup.
HOSTILE = """</script><img src="http://192.0.2.1/x" onerror="window.isHacked=1"><!-- & ' é"""

T = TypeVar("T")


def eventually(probe: Callable[[], T | None], what: str, patience: float = 90) -> T:
    """The first result of `probe` that is true."""
    deadline = time.monotonic() + patience
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {patience} s for {what}")
        time.sleep(0.05)
    return result


class Probe:
    """A running ui_probe with its UI on a free port. A setting of None is left at its default."""

    def __init__(self, settings: dict[str, str | None] | None = None, master: str = "local[2]") -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._output = Path(self._folder.name, "output")
        self._errors = Path(self._folder.name, "errors")
        self._commands = 0
        command = [str(PROGRAMS / "iskra-submit"), "--master", master]
        usual: dict[str, str | None] = {"spark.ui.enabled": "true", "spark.ui.port": "0"}
        for key, value in (usual | (settings or {})).items():
            command += [] if value is None else ["--conf", f"{key}={value}"]
        with self._output.open("w") as output, self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                [*command, str(PROGRAMS / "ui_probe")], stdin=subprocess.PIPE, stdout=output, stderr=errors
            )

    def errors(self) -> str:
        return self._errors.read_text(errors="replace")

    @property
    def address(self) -> str:
        def printed() -> str | None:
            has_ended = self.process.poll() is not None
            found = re.search(r"The UI is at (\S+)\n", self.errors())
            assert found or not has_ended, self.errors()
            return found[1] if found else None

        return eventually(printed, "the UI's address")

    @property
    def port(self) -> int:
        return urlsplit(self.address).port or 0

    @property
    def token(self) -> str:
        return parse_qs(urlsplit(self.address).query)["token"][0]

    def start(self, command: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(command.encode() + b"\n")
        self.process.stdin.flush()
        self._commands += 1

    def run(self, *commands: str) -> None:
        """Also waits for those that were only started."""
        for command in commands:
            self.start(command)

        def is_done() -> bool:
            assert self.process.poll() is None, self.errors()
            return self._output.read_text().count("done\n") == self._commands

        eventually(is_done, f"the probe to run {commands}", 400)

    def stop(self) -> int:
        assert self.process.stdin
        self.process.stdin.close()
        return self.process.wait(90)

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self.process.kill()
            self._folder.cleanup()


def simulate(folder: Path) -> None:
    """Writes run.trace, bare.trace, run.mermaid and run.log."""
    subprocess.run([PROGRAMS / "ui_probe", "simulate", folder], check=True, timeout=120)


def report(*arguments: str | Path, folder: Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [PROGRAMS / "iskra-report", *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=400,
    )
