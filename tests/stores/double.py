"""What the stand-ins for HDFS and S3 share: an HTTP server, a request log, and faults on demand.

POST /_fault with a JSON object adds a fault: "match" (a regular expression for "METHOD target"), "times"
(1), "skip" (0), and one of "status" (with "body"), "drop" ("before" or "after" acting), "cut" (the bytes of
the answer's body after which the connection closes) and "stall". GET /_requests takes the log.
"""

import argparse
import json
import os
import re
import socket
import ssl
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Callable
from urllib.parse import parse_qsl, unquote


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes

    @property
    def raw_path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def path(self) -> str:
        return unquote(self.raw_path)

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))


@dataclass
class Answer(Exception):
    """Returned, or raised to refuse."""

    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


Service = Callable[[Request], Answer]

lock = threading.Lock()
faults: list[dict[str, Any]] = []
log: list[str] = []


def take_fault(line: str) -> dict[str, Any]:
    for fault in faults:
        if fault.get("times", 1) > 0 and re.search(fault["match"], line):
            counter = "skip" if fault.get("skip", 0) > 0 else "times"
            fault[counter] = fault.get(counter, 1) - 1
            if counter == "times":
                return fault
    return {}


def respond(service: Service, request: Request) -> tuple[Answer, dict[str, Any]]:
    if request.target == "/_fault":
        faults.append(json.loads(request.body)) if request.body else faults.clear()
        return Answer(200), {}
    if request.target == "/_requests":
        lines = "".join(line + "\n" for line in log)
        log.clear()
        return Answer(200, lines.encode()), {}
    log.append(f"{request.method} {request.target}")
    fault = take_fault(log[-1])
    if "status" in fault or "stall" in fault or fault.get("drop") == "before":
        return Answer(fault.get("status", 500), fault.get("body", "").encode()), fault
    try:
        return service(request), fault
    except Answer as refusal:
        return refusal, fault


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        headers["x-client-port"] = str(self.client_address[1])
        request = Request(self.command, self.path, headers, self.read_body())
        with lock:
            answer, fault = respond(self.server.service, request)
        if "stall" in fault:
            self.rfile.read(1)
        if "drop" in fault or "stall" in fault:
            self.close_connection = True
            return
        self.send_response(answer.status)
        for name, value in {"Content-Length": str(len(answer.body)), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.body[: fault.get("cut")])
        self.close_connection |= "cut" in fault

    do_GET = do_HEAD = do_PATCH = do_PUT = do_POST = do_DELETE = serve

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, options: argparse.Namespace, service: Service, port: int = 0) -> None:
        self.address_family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
        super().__init__((options.host, port), Handler)
        self.service = service
        host = f"[{options.host}]" if ":" in options.host else options.host
        self.address = f"{host}:{self.socket.getsockname()[1]}"
        self.url = f"{'https' if options.tls else 'http'}://{self.address}"
        if options.tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=options.tls)
            context.load_cert_chain(options.tls)
            context.verify_mode = ssl.CERT_REQUIRED if options.client_certificates else ssl.CERT_NONE
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_bind(self) -> None:
        # The base class would look the host's name up, which can take seconds.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], (OSError, ValueError)):  # Those are clients that hang up.
            super().handle_error(request, client_address)


def make_certificate(path: str) -> str:
    if not os.path.exists(path):
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
            + ["-subj", "/CN=double", "-addext", "subjectAltName=IP:127.0.0.1,DNS:double.invalid"]
            + ["-keyout", path, "-out", path],
            check=True,
            capture_output=True,
        )
    return path


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--tls", type=make_certificate, help="a PEM file for the key and the certificate")
    parser.add_argument("--client-certificates", action="store_true")
    return parser


def announce_and_wait(*servers: Server) -> None:
    """Prints the addresses on one line, and ends with the process that started this one."""
    parent = os.getppid()
    print(*(server.address for server in servers), flush=True)
    while os.getppid() == parent:
        threading.Event().wait(0.2)
