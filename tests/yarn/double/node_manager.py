"""A NodeManager: it localizes, runs, watches and kills real processes."""

import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from hadoop_rpc import JavaException, Message, RpcServer, Token, encode, lock, require, with_token

CLUSTER_TIMESTAMP = 1700000000000
EPOCH = 3
VIRTUAL_MEMORY_RATIO = 2.1


def application_id(number: int) -> bytes:
    return encode({1: number, 2: CLUSTER_TIMESTAMP})


@dataclass
class Container:
    application: int
    attempt: int
    number: int
    node: "NodeManager"
    user: str
    memory: int
    on_end: Callable[["Container"], None]
    token: Token = field(default_factory=lambda: Token("ContainerToken"))
    is_started: bool = False
    pid: int = 0
    verdict: tuple[int, str] | None = None  # Why it is being killed.
    status: int | None = None
    diagnostics: str = ""

    @property
    def name(self) -> str:
        return f"container_e{EPOCH:02}_{CLUSTER_TIMESTAMP}_{self.application:04}_{self.attempt:02}_{self.number:06}"

    @property
    def id(self) -> bytes:
        attempt = encode({1: application_id(self.application), 2: self.attempt})
        return encode({2: attempt, 3: EPOCH << 40 | self.number})

    @property
    def log_url(self) -> str:
        return f"http://{self.node.web_address}/node/containerlogs/{self.name}/{self.user}"

    def end(self, status: int, diagnostics: str) -> None:
        if self.status is None:
            self.status, self.diagnostics = status, diagnostics
            self.on_end(self)

    def signal(self, number: int) -> None:
        with lock, suppress(ProcessLookupError):
            if self.pid:
                os.killpg(self.pid, number)

    def kill(self, status: int, diagnostics: str) -> None:
        self.verdict = self.verdict or (status, diagnostics)
        if not self.is_started:
            self.end(*self.verdict)
        self.signal(signal.SIGTERM)
        threading.Timer(0.25, self.signal, [signal.SIGKILL]).start()


class NodeManager:
    def __init__(self, host: str, rack: str, root: Path, hdfs: Path, checks_memory: bool) -> None:
        self.host, self.rack, self.root, self.hdfs, self.checks_memory = host, rack, root, hdfs, checks_memory
        self.web_address = ""
        self.containers: dict[bytes, Container] = {}
        self.tokens: dict[tuple[int, int], Token] = {}  # By application and attempt.
        self.refusals = 0
        self.localizing = threading.Lock()
        methods = {"startContainers": self.start_containers, "stopContainers": self.stop_containers}
        self.server = RpcServer(host, "ContainerManagementProtocolPB", methods, lambda: list(self.tokens.values()))
        self.id = encode({1: host, 2: self.server.port})

    def start_containers(self, request: Message, caller: str | Token) -> bytes:
        (start,) = request.children(1)
        granted = [each for each in self.containers.values() if each.token.encoded() == start.data(2)]
        require(granted, "a container is started with its token, on its node")
        container = granted[0]
        require(caller == self.tokens[container.application, container.attempt], "the attempt's NM token is used")
        require(not container.is_started, "a container is started once")
        if self.refusals > 0 or container.status is not None:
            self.refusals = max(0, self.refusals - 1)
            return encode({3: encode({1: container.id, 2: encode({1: "This token is expired"})})})
        self.start(container, start.child(1), with_token(start.child(1).data(2), None, False))
        return encode({2: container.id})

    def stop_containers(self, request: Message, caller: str | Token) -> bytes:
        for id in request.items[1]:
            require(id in self.containers, "a container is stopped on its node")
            self.containers[id].kill(-105, "Container killed by the ApplicationMaster.")
        return encode({1: request.items[1]})

    def start(self, container: Container, launch: Message, credentials: bytes) -> None:
        container.is_started = True
        threading.Thread(target=self.run, args=(container, launch, credentials), daemon=True).start()

    def application_directories(self, application: int) -> list[Path]:
        return [self.root / disk / f"application_{application}" for disk in ("disk 1", "disk2")]

    def forget(self, application: int) -> None:
        with self.localizing:
            for directory in self.application_directories(application):
                shutil.rmtree(directory, ignore_errors=True)

    def localize(self, application: int, resource: Message) -> Path:
        url = resource.child(1)
        require(url.text(1) in ("hdfs", "webhdfs", "file"), f"the scheme {url.text(1)} is known")
        is_archive = resource.number(4) == 1
        require(resource.number(4) in (1, 2) and resource.number(5) == 3, "a resource is the application's own")
        require(url.text(4).endswith(".tar") or not is_archive, "an archive is told by its suffix")
        source = Path(url.text(4)) if url.text(1) == "file" else self.hdfs / url.text(4).lstrip("/")
        target = self.application_directories(application)[1] / "filecache" / source.name
        with self.localizing:
            if not target.exists():
                status = source.stat()
                require(resource.number(3) == status.st_mtime_ns // 1_000_000, "a resource has its exact time")
                require(resource.number(2) == status.st_size, "a resource has its size")
                require(source.parent.stat().st_mode & 0o077 == 0, "the staging directory is private")
                (target if is_archive else target.parent).mkdir(parents=True, exist_ok=True)
                command = ["tar", "-xf", str(source), "-C"] if is_archive else ["cp", str(source)]
                subprocess.run([*command, target], check=True)
        return target

    def run(self, container: Container, launch: Message, credentials: bytes) -> None:
        parents = self.application_directories(container.application)
        try:
            for parent in parents:
                parent.mkdir(0o710, parents=True, exist_ok=True)
                (parent / container.name).mkdir(0o710)
            for named in launch.children(1):
                link = parents[0] / container.name / named.text(1)
                link.symlink_to(self.localize(container.application, named.child(2)))
            outcome = self.execute(container, launch, credentials, parents)
        except (OSError, JavaException, subprocess.CalledProcessError) as error:
            outcome = (-1000, f"Failed to download resource: {error}")
        for parent in parents:
            shutil.rmtree(parent / container.name, ignore_errors=True)
        with lock:
            # A process that answers a kill with a failure of its own hides why it was killed.
            has_failed = outcome[0] > 0 and outcome[0] not in (137, 143)
            container.end(*(outcome if has_failed else container.verdict or outcome))

    def execute(self, container: Container, launch: Message, credentials: bytes, parents: list[Path]) -> tuple[int, str]:
        directory, logs = parents[0] / container.name, self.root / "logs" / container.name
        logs.mkdir(parents=True)
        (directory / "container_tokens").write_bytes(credentials)
        variables = {
            "CONTAINER_ID": container.name,
            "NM_HOST": self.host,
            "NM_PORT": str(self.server.port),
            "NM_HTTP_PORT": self.web_address.split(":")[1],
            "LOCAL_DIRS": ",".join(map(str, parents)),
            "LOG_DIRS": str(logs),
            "USER": container.user,
            "HOME": "/home/",
            "HADOOP_TOKEN_FILE_LOCATION": str(directory / "container_tokens"),
        } | {each.text(1): each.text(2) for each in launch.children(4)}
        script = "".join(f'export {name}="{value}"\n' for name, value in variables.items())
        script += f'exec /bin/bash -c "{" ".join(launch.texts(5))}"\n'
        for marker, text in {"<LOG_DIR>": str(logs), "<CPS>": ":", "{{": "$", "}}": ""}.items():
            script = script.replace(marker, text)
        (logs / "launch_container.sh").write_text(script)

        with lock, open(logs / "prelaunch.err", "wb") as errors:
            if container.verdict:
                return container.verdict
            process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", "/bin/bash", logs / "launch_container.sh"],
                cwd=directory,
                env={name: value for name, value in os.environ.items() if name == "PATH" or "SAN_" in name},
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                start_new_session=True,
            )
            container.pid = process.pid
        while process.poll() is None:
            self.check_memory(container)
            time.sleep(0.02)
        with lock:
            container.signal(signal.SIGKILL)
            container.pid = 0

        code = process.returncode if process.returncode >= 0 else 128 - process.returncode
        diagnostics = f"Container exited with a non-zero exit code {code}. " if code else ""
        if code in (137, 143):
            return code, diagnostics + "\nKilled by external signal\n"
        for log in [logs / "prelaunch.err", *logs.glob("stderr")] if code else []:
            diagnostics += f"Last 4096 bytes of {log.name} :\n{log.read_bytes()[-4096:].decode(errors='replace')}"
        return code, diagnostics

    def check_memory(self, container: Container) -> None:
        pages = Path(f"/proc/{container.pid}/statm").read_text().split()
        virtual, physical = (int(count) * os.sysconf("SC_PAGE_SIZE") >> 20 for count in pages[:2])
        for status, kind, used, limit in (
            (-103, "VIRTUAL", virtual, container.memory * VIRTUAL_MEMORY_RATIO),
            (-104, "PHYSICAL", physical, container.memory),
        ):
            # A sanitizer maps terabytes.
            if used > limit and (self.checks_memory or kind == "PHYSICAL") and not container.verdict:
                words = f"Container is running beyond the '{kind}' memory limit: {used} MB of {limit} MB used."
                with lock:
                    container.kill(status, words + " Killing container.\nDump of the process-tree")
