"""The server's side of Hadoop's RPC: protobuf by field number, framing, SASL and files of tokens."""

import base64
import hashlib
import io
import os
import re
import socket
import struct
import threading
import traceback
from dataclasses import dataclass, field
from typing import BinaryIO, Callable, Mapping, Union

# One lock guards all of the cluster's state.
lock = threading.RLock()
# What clients did that a real cluster would not take. The tests expect none.
violations: list[str] = []


class JavaException(Exception):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = "org.apache.hadoop." + name


def require(holds: object, rule: str) -> None:
    if not holds:
        violations.append(rule)
        raise JavaException("ipc.RpcServerException", rule)


def varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def read_varint(stream: BinaryIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + (read_varint(stream) << 7)


Value = Union[int, str, bytes, list[bytes], None]


def encode(fields: dict[int, Value]) -> bytes:
    encoded = b""
    for number, value in fields.items():
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        elif value is not None:
            for data in value if isinstance(value, list) else [value.encode() if isinstance(value, str) else value]:
                encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


class Message:
    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = {}
        self.items: dict[int, list[bytes]] = {}
        stream = io.BytesIO(data)
        while stream.tell() < len(data):
            number, kind = divmod(read_varint(stream), 8)
            require(kind in (0, 2, 5), f"field {number} has the wire type {kind}")
            if kind == 0:
                self.numbers[number] = (read_varint(stream) + (1 << 63)) % (1 << 64) - (1 << 63)
            else:
                self.items.setdefault(number, []).append(stream.read(4 if kind == 5 else read_varint(stream)))

    def number(self, number: int, default: int = 0) -> int:
        return self.numbers.get(number, default)

    def data(self, number: int) -> bytes:
        return self.items.get(number, [b""])[-1]

    def text(self, number: int) -> str:
        return self.data(number).decode(errors="replace")

    def texts(self, number: int) -> list[str]:
        return [item.decode() for item in self.items.get(number, [])]

    def child(self, number: int) -> "Message":
        return Message(self.data(number))

    def children(self, number: int) -> list["Message"]:
        return [Message(item) for item in self.items.get(number, [])]


@dataclass
class Token:
    kind: str
    identifier: bytes = field(default_factory=lambda: os.urandom(150))
    password: bytes = field(default_factory=lambda: os.urandom(20))

    def encoded(self) -> bytes:
        return encode({1: self.identifier, 2: self.password, 3: self.kind, 4: ""})


def sized(data: bytes) -> bytes:
    digits = len(data).to_bytes((len(data).bit_length() + 7) // 8, "big")
    return (bytes([len(data)]) if len(data) < 128 else struct.pack("b", -112 - len(digits)) + digits) + data


def with_token(credentials: bytes, token: Token | None, as_protobuf: bool) -> bytes:
    """Checks a client's file of secrets, and adds a token to it as the ResourceManager does."""
    credentials = credentials or b"HDTS\0\0\0"
    require(credentials[:6] == b"HDTS\0\0", "credentials start with HDTS, the format 0 and no tokens")
    stream = io.BytesIO(credentials[6:])
    parts = []
    for _ in range(2 * stream.read(1)[0]):
        length = struct.unpack("b", stream.read(1))[0]
        length = length if length >= 0 else int.from_bytes(stream.read(-112 - length), "big")
        parts.append(stream.read(length))
        require(len(parts[-1]) == length, "a secret has the length that it states")
    require(not stream.read(), "nothing follows the secrets")
    if token is None:
        return credentials
    if as_protobuf:
        secrets = [encode({1: alias, 3: secret}) for alias, secret in zip(parts[::2], parts[1::2])]
        body = encode({1: encode({1: "", 2: token.encoded()}), 2: secrets})
        return b"HDTS\1" + varint(len(body)) + body
    fields = (b"", token.identifier, token.password, token.kind.encode(), b"")
    return b"HDTS\0\1" + b"".join(map(sized, fields)) + credentials[6:]


# A method gets the request, and the user's name or the token that the connection proved.
Method = Callable[[Message, Union[str, Token]], bytes]


class LostReply(Exception):
    """A method raises it to have the connection closed instead of answered."""


class RpcServer:
    def __init__(
        self, host: str, protocol: str, methods: Mapping[str, Method], tokens: Callable[[], list[Token]] | None
    ) -> None:
        """With `tokens`, which lists the valid ones, it refuses SIMPLE authentication."""
        self.protocol, self.methods, self.tokens = "org.apache.hadoop.yarn.api." + protocol, methods, tokens
        self.is_active = True
        self.wants_kerberos = False
        self.listener = socket.create_server((host, 0), backlog=128)
        self.port: int = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            threading.Thread(target=self.serve, args=self.listener.accept()[:1], daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream:
            try:
                Session(self, connection, stream).run()
            except (EOFError, OSError, LostReply):
                pass
            except Exception:
                violations.append(traceback.format_exc())


class Session:
    def __init__(self, server: RpcServer, connection: socket.socket, stream: BinaryIO) -> None:
        self.server, self.connection, self.stream = server, connection, stream
        self.call_id = -1
        self.client_id = b""

    def read(self, length: int) -> bytes:
        data = self.stream.read(length)
        if len(data) < length or not self.server.is_active:
            raise EOFError
        return data

    def receive(self, call_id: int, count: int) -> list[Message]:
        frame = io.BytesIO(self.read(int.from_bytes(self.read(4), "big")))
        header, *rest = [Message(frame.read(read_varint(frame))) for _ in range(count + 1)]
        self.call_id = (header.number(3) >> 1) ^ -(header.number(3) & 1)
        require(not frame.read(), "a frame holds only its messages")
        require(self.call_id == call_id, f"the call id is {call_id}, not {self.call_id}")
        require((header.number(1), header.number(2)) == (2, 0), "a call is a final packet of protobuf")
        if call_id != -33:
            self.client_id = self.client_id or header.data(4)
            require(len(self.client_id) == 16 and header.data(4) == self.client_id, "a client has one id")
        return rest

    def send(self, reply: bytes | JavaException, is_fatal: bool = False) -> None:
        header: dict[int, Value] = {1: self.call_id % (1 << 32), 2: 0, 3: 9}
        if isinstance(reply, JavaException):
            header |= {2: 2 if is_fatal else 1, 4: reply.name, 5: f"{reply}\n\tat org.apache.hadoop.ipc.Server\n"}
        parts = [encode(header), reply] if isinstance(reply, bytes) else [encode(header)]
        frame = b"".join(varint(len(part)) + part for part in parts)
        self.connection.sendall(struct.pack(">I", len(frame)) + frame)

    def run(self) -> None:
        try:
            caller = self.shake_hands()
        except JavaException as error:
            self.send(error, is_fatal=True)
            self.stream.read()
            return
        for call_id in range(1 << 31):
            try:
                header, request = self.receive(call_id, 2)
                require((header.text(2), header.number(3)) == (self.server.protocol, 1), "version 1 is called")
                require(header.text(1) in self.server.methods, f"there is a method {header.text(1)}")
                with lock:
                    reply = self.server.methods[header.text(1)](request, caller)
                self.send(reply)
            except JavaException as error:
                self.send(error)

    def shake_hands(self) -> str | Token:
        preamble = self.read(7)
        if self.server.wants_kerberos:
            message = "SIMPLE authentication is not enabled.  Available:[TOKEN, KERBEROS]"
            raise JavaException("security.AccessControlException", message)
        tokens = self.server.tokens
        require(preamble == b"hrpc\x09\0" + (b"\xdf" if tokens else b"\0"), f"the preamble is not {preamble!r}")
        token = self.authenticate(tokens) if tokens else None
        (context,) = self.receive(-3, 1)
        require(context.text(3) == self.server.protocol, "the context names the server's protocol")
        require(bool(context.child(2).text(1)) != bool(token), "a user is named exactly if there is no token")
        return token or context.child(2).text(1)

    def authenticate(self, tokens: Callable[[], list[Token]]) -> Token:
        require(self.receive(-33, 1)[0].number(2) == 1, "SASL starts with NEGOTIATE")
        nonce = base64.b64encode(os.urandom(30)).decode()
        challenge = f'realm="default",nonce="{nonce}",qop="auth",charset=utf-8,algorithm=md5-sess'
        method: dict[int, Value] = {1: "TOKEN", 2: "DIGEST-MD5", 3: "", 4: "default"}
        self.send(encode({2: 1, 4: encode(method | {5: challenge})}))

        (initiate,) = self.receive(-33, 1)
        require(initiate.number(2) == 2, "INITIATE follows")
        require(initiate.items.get(4) == [encode(method)], "it names the offered method, less its challenge")
        said = {name: value.strip('"') for name, value in re.findall(r'([\w-]+)=("[^"]*"|[^, ]*)', initiate.text(3))}
        expected = {"realm": "default", "nonce": nonce, "digest-uri": "/default", "qop": "auth", "nc": "00000001"}
        require(expected.items() <= said.items(), f"the digest's fields are {expected}")
        with lock:
            token = next((each for each in tokens() if each.identifier == base64.b64decode(said["username"])), None)
        if token is None:
            raise JavaException("security.token.SecretManager$InvalidToken", "The token is not valid any more")
        password = base64.b64encode(token.password)

        def digest(verb: str) -> str:
            secret = hashlib.md5(f"{said['username']}:default:".encode() + password)
            first = hashlib.md5(secret.digest() + f":{nonce}:{said['cnonce']}".encode()).hexdigest()
            second = hashlib.md5(f"{verb}:/default".encode()).hexdigest()
            return hashlib.md5(f"{first}:{nonce}:00000001:{said['cnonce']}:auth:{second}".encode()).hexdigest()

        require(said["response"] == digest("AUTHENTICATE"), "the digest proves the token's password")
        self.send(encode({2: 0, 3: "rspauth=" + digest("")}))
        return token
