"""A pair of ResourceManagers, of which one is active.

Beside `default` there are three queues: `full` starts nothing, `tiny` only ApplicationMasters, and `small`
has a lower maximum allocation than the cluster.
"""

import struct
import threading
from dataclasses import dataclass, field
from itertools import count

from hadoop_rpc import JavaException, LostReply, Message, RpcServer, Token, encode, lock, require, with_token
from node_manager import CLUSTER_TIMESTAMP, Container, NodeManager, application_id

MAXIMUM_MIB = {"default": 8192, "full": 8192, "tiny": 8192, "small": 1024}
MAXIMUM_CORES = 4
STATES = ["", "NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"]
FINAL_STATUSES = ["UNDEFINED", "SUCCEEDED", "FAILED", "KILLED"]


@dataclass
class Attempt:
    number: int
    tokens: list[Token] = field(default_factory=lambda: [Token("YARN_AM_RM_TOKEN")])
    containers: list[Container] = field(default_factory=list)
    response_id: int = -1  # Negative until it registers.
    last_response: bytes = b""
    asks: dict[int, dict[str, Message]] = field(default_factory=dict)  # By request id and place.
    excluded: set[str] = field(default_factory=set)
    completed: list[Container] = field(default_factory=list)
    is_unregistering: bool = False


@dataclass
class Application:
    number: int
    user: str
    submission: Message
    state: str = "NEW_SAVING"
    final_status: str = "UNDEFINED"
    diagnostics: str = ""
    host: str = "N/A"
    tracking_url: str = "N/A"
    attempts: list[Attempt] = field(default_factory=list)
    failures: int = 0

    @property
    def name(self) -> str:
        return f"application_{CLUSTER_TIMESTAMP}_{self.number:04}"

    @property
    def queue(self) -> str:
        return self.submission.text(3)

    @property
    def has_ended(self) -> bool:
        return STATES.index(self.state) > STATES.index("RUNNING")

    @property
    def containers(self) -> list[Container]:
        return [container for attempt in self.attempts for container in attempt.containers]


def resource(memory: int, cores: int) -> bytes:
    return encode({1: memory, 2: cores})


class ResourceManager:
    def __init__(self, nodes: list[NodeManager]) -> None:
        self.nodes = nodes
        self.applications: dict[int, Application] = {}
        self.last_id = 0
        self.turns = count()
        self.replies_to_lose = 0
        for_clients = {
            "getNewApplication": self.new_application,
            "submitApplication": self.submit,
            "getApplicationReport": self.report,
            "getApplicationAttemptReport": self.attempt_report,
            "getContainerReport": self.container_report,
            "forceKillApplication": self.kill,
            "getClusterNodes": self.cluster_nodes,
        }
        for_masters = {
            "registerApplicationMaster": self.register,
            "allocate": self.allocate,
            "finishApplicationMaster": self.finish,
        }
        self.pairs = [
            (
                RpcServer("127.0.0.1", "ApplicationClientProtocolPB", for_clients, None),
                RpcServer("127.0.0.1", "ApplicationMasterProtocolPB", for_masters, self.master_tokens),
            )
            for _ in range(2)
        ]
        for server in self.pairs[0]:
            server.is_active = False

    def fail_over(self) -> None:
        """The other one keeps the containers, but knows no registration, no request and no old key."""
        for pair in self.pairs:
            for server in pair:
                server.is_active = not server.is_active
        for attempt in (each.attempts[-1] for each in self.applications.values() if each.attempts):
            attempt.response_id, attempt.asks, attempt.excluded = -1, {}, set()
            attempt.tokens = attempt.tokens[-1:]

    # For clients.

    def find(self, id: Message) -> Application:
        if id.number(2) != CLUSTER_TIMESTAMP or id.number(1) not in self.applications:
            raise JavaException("yarn.exceptions.ApplicationNotFoundException", "It doesn't exist in RM.")
        return self.applications[id.number(1)]

    def new_application(self, request: Message, user: str | Token) -> bytes:
        self.last_id += 1
        return encode({1: application_id(self.last_id), 2: resource(MAXIMUM_MIB["default"], MAXIMUM_CORES)})

    def submit(self, request: Message, user: str | Token) -> bytes:
        submission = request.child(1)
        number = submission.child(1).number(1)
        require(submission.data(1) == application_id(number) and number <= self.last_id, "the id was given out")
        require(submission.data(9) or submission.data(17), "the ApplicationMaster has a size")
        # With recovery on, a ResourceManager saves each submission, by default where anyone can read it.
        require(not submission.child(5).data(2), "a submission holds no secret")
        if number not in self.applications:
            self.applications[number] = Application(number, str(user), submission)
            threading.Timer(0.02, self.accept, [self.applications[number]]).start()
        return b""

    def accept(self, application: Application) -> None:
        with lock:
            if application.queue not in MAXIMUM_MIB:
                cause = f"Application {application.name} submitted by user to unknown queue: {application.queue}"
                self.end(application, "FAILED", "FAILED", cause)
            elif application.queue == "full":
                application.state, application.diagnostics = "ACCEPTED", "Queue's AM resource limit exceeded."
            elif not application.has_ended:
                self.start_attempt(application)

    def report(self, request: Message, user: str | Token) -> bytes:
        found = self.find(request.child(1))
        attempt = encode({1: application_id(found.number), 2: len(found.attempts)}) if found.attempts else None
        names = encode({2: found.user, 3: found.queue, 4: found.submission.text(2), 5: found.host})
        state = encode({8: STATES.index(found.state), 9: f"http://proxy/{found.name}/", 10: found.diagnostics})
        rest = encode({13: FINAL_STATUSES.index(found.final_status), 15: found.tracking_url, 16: attempt})
        return encode({1: names + state + rest})

    def attempt_report(self, request: Message, user: str | Token) -> bytes:
        attempt = self.find(request.child(1).child(1)).attempts[request.child(1).number(2) - 1]
        return encode({1: encode({7: attempt.containers[0].id})})

    def container_report(self, request: Message, user: str | Token) -> bytes:
        for container in self.find(request.child(1).child(2).child(1)).containers:
            if container.id == request.data(1) and container.status is None:
                return encode({1: encode({8: container.log_url})})
        raise JavaException("yarn.exceptions.ContainerNotFoundException", "It doesn't exist in RM.")

    def kill(self, request: Message, user: str | Token) -> bytes:
        application = self.find(request.child(1))
        had_ended = application.has_ended
        if not had_ended:
            self.end(application, "KILLED", "KILLED", f"Application {application.name} was killed by user {user}")
        return encode({1: had_ended})

    def cluster_nodes(self, request: Message, user: str | Token) -> bytes:
        require(request.numbers == {1: 2}, "the running nodes are asked for")
        return encode({1: [encode({1: node.id, 2: node.web_address, 3: node.rack}) for node in self.nodes]})

    # Attempts and containers.

    def grant(self, application: Application, node: NodeManager, size: Message) -> Container:
        attempt = application.attempts[-1]
        memory = -(-size.number(1) // 128) * 128
        number = len(attempt.containers) + 1
        container = Container(
            application.number, attempt.number, number, node, application.user, memory, self.on_container_end
        )
        attempt.containers.append(container)
        node.containers[container.id] = container
        return container

    def start_attempt(self, application: Application) -> None:
        application.state = "ACCEPTED"
        application.attempts.append(attempt := Attempt(len(application.attempts) + 1))
        submission = application.submission
        size = submission.child(17).child(3) if submission.data(17) else submission.child(9)
        master = self.grant(application, self.nodes[next(self.turns) % len(self.nodes)], size)
        credentials = with_token(submission.child(5).data(2), attempt.tokens[0], application.number % 2 == 0)
        master.node.start(master, submission.child(5), credentials)

    def on_container_end(self, container: Container) -> None:
        application = self.applications[container.application]
        attempt = application.attempts[container.attempt - 1]
        attempt.completed.append(container)
        if container.number == 1:
            self.kill_all(attempt.containers)
            if not application.has_ended:
                self.on_attempt_failure(application, container)
        if application.has_ended and all(each.status is not None for each in application.containers):
            for node in self.nodes:
                threading.Thread(target=node.forget, args=[application.number]).start()

    def on_attempt_failure(self, application: Application, master: Container) -> None:
        application.failures += master.status not in (-100, -101, -102, -106)
        if application.failures < min(2, application.submission.number(8) or 2):
            return self.start_attempt(application)
        cause = f"AM Container exited with  exitCode: {master.status}\nFailing this attempt.Diagnostics: "
        self.end(application, "FAILED", "FAILED", f"Application failed due to {cause}{master.diagnostics}")

    def end(self, application: Application, state: str, final_status: str, diagnostics: str) -> None:
        application.state, application.final_status, application.diagnostics = state, final_status, diagnostics
        if state != "FINISHED":
            self.kill_all(application.containers)

    def kill_all(self, containers: list[Container]) -> None:
        for container in containers:
            if container.status is None:
                container.kill(-107, "Container of a completed application")

    # For ApplicationMasters.

    def master_tokens(self) -> list[Token]:
        return [token for each in self.applications.values() if each.attempts for token in each.attempts[-1].tokens]

    def caller(self, token: str | Token, must_be_registered: bool) -> tuple[Application, Attempt]:
        for application in self.applications.values():
            for attempt in application.attempts[-1:]:
                if token in attempt.tokens and application.state not in ("FAILED", "KILLED"):
                    if must_be_registered and attempt.response_id < 0:
                        raise JavaException("yarn.exceptions.ApplicationMasterNotRegisteredException", "Register")
                    return application, attempt
        raise JavaException("yarn.exceptions.ApplicationAttemptNotFoundException", "The attempt doesn't exist")

    def register(self, request: Message, token: str | Token) -> bytes:
        application, attempt = self.caller(token, False)
        require(attempt.response_id < 0, "an ApplicationMaster registers once")
        require(request.text(1) == attempt.containers[0].node.host, "it names its host")
        require("token" not in request.text(3), "the tracking URL holds no secret")
        attempt.response_id = 0
        application.state, application.host = "RUNNING", request.text(1)
        application.tracking_url = request.text(3) or "N/A"
        return encode({1: resource(MAXIMUM_MIB[application.queue], MAXIMUM_CORES), 5: application.queue})

    def allocate(self, request: Message, token: str | Token) -> bytes:
        application, attempt = self.caller(token, True)
        require(not attempt.is_unregistering, "no heartbeat follows the final status")
        if request.number(4) + 1 == attempt.response_id:
            return attempt.last_response
        require(request.number(4) == attempt.response_id, "a heartbeat echoes the last response id")
        require(0 <= struct.unpack("<f", request.data(5))[0] <= 1, "progress is a fraction")
        self.take_requests(application, attempt, request)

        granted, node_tokens = self.schedule(application, attempt)
        ended = [encode({1: each.id, 2: 3, 3: each.diagnostics, 4: each.status}) for each in attempt.completed]
        attempt.completed.clear()
        # Every attempt sees the master key roll.
        rolled = Token("YARN_AM_RM_TOKEN") if attempt.response_id == 0 else None
        attempt.tokens += [rolled] if rolled else []
        attempt.response_id += 1
        attempt.last_response = encode(
            {2: attempt.response_id, 3: granted, 4: ended, 5: resource(0, 0), 7: len(self.nodes), 9: node_tokens}
        ) + encode({12: rolled.encoded() if rolled else None})
        if granted and self.replies_to_lose > 0:
            self.replies_to_lose -= 1
            raise LostReply
        return attempt.last_response

    def take_requests(self, application: Application, attempt: Attempt, request: Message) -> None:
        for ask in request.children(1):
            size = ask.child(3)
            require(0 < size.number(1) <= MAXIMUM_MIB[application.queue], "an ask is within the maximum memory")
            require(0 < size.number(2) <= MAXIMUM_CORES and ask.data(1), "an ask has cores and a priority")
            require(ask.text(2) == "*" or not ask.text(6), "only an ask for any host has a label")
            if ask.text(6):
                raise JavaException("yarn.exceptions.InvalidLabelResourceRequestException", f"No label {ask.text(6)}")
            attempt.asks.setdefault(ask.number(8, -1), {})[ask.text(2)] = ask
        for places in attempt.asks.values():
            wanted = {place for place, ask in places.items() if ask.number(4) > 0}
            racks = {node.rack for node in self.nodes if node.host in wanted}
            require(not wanted or wanted >= racks | {"*"}, "a host is asked for with its rack and any host")
        for id in request.items.get(2, []):
            released = [each for each in attempt.containers[1:] if each.id == id]
            require(released, "an attempt releases its own containers")
            released[0].kill(-100, "Container released by application")
        added, removed = set(request.child(3).texts(1)), set(request.child(3).texts(2))
        require(not added & attempt.excluded and removed <= attempt.excluded, "exclusions are sent as changes")
        attempt.excluded = (attempt.excluded | added) - removed

    def schedule(self, application: Application, attempt: Attempt) -> tuple[list[bytes], list[bytes]]:
        granted, node_tokens = [], []
        allowed = [node for node in self.nodes if node.host not in attempt.excluded]
        for request_id, places in list(attempt.asks.items()):
            wanted = {place for place, ask in places.items() if ask.number(4) > 0}
            if "*" not in wanted or not allowed or application.queue == "tiny":
                continue
            nearest = [node for node in allowed if node.host in wanted] or allowed
            node = nearest[next(self.turns) % len(nearest)]
            container = self.grant(application, node, places["*"].child(3))
            del attempt.asks[request_id]
            fields = encode({1: container.id, 2: node.id, 3: node.web_address, 6: container.token.encoded()})
            granted.append(fields + encode({8: request_id}))
            if (key := (application.number, attempt.number)) not in node.tokens:
                node.tokens[key] = Token("NMToken")
                node_tokens.append(encode({1: node.id, 2: node.tokens[key].encoded()}))
        return granted, node_tokens

    def finish(self, request: Message, token: str | Token) -> bytes:
        application, attempt = self.caller(token, True)
        require(1 <= request.number(3) <= 3, "there is a final status")
        if not attempt.is_unregistering:
            attempt.is_unregistering = True
            return encode({1: False})
        application.tracking_url = request.text(2) or application.tracking_url
        self.end(application, "FINISHED", FINAL_STATUSES[request.number(3)], request.text(1))
        return encode({1: True})
