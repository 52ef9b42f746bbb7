#!/usr/bin/env python3
"""A strict stand-in for YARN with three nodes. It writes yarn-site.xml, and prints the address of a
ResourceManager that wants Kerberos once it is ready.

Beside a part of YARN's REST API it serves /_double/violations, and /_double/ACTION for faults.
"""

import argparse
import json
import re
import sys
from functools import partial
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).parents[2] / "stores"))
from double import Answer, Request, Server, announce_and_wait, argument_parser
from hadoop_rpc import RpcServer, lock, violations
from node_manager import NodeManager
from resource_manager import Application, ResourceManager

RACKS = {"127.0.0.11": "/rack1", "127.0.0.12": "/rack1", "127.0.0.13": "/rack2"}


def as_json(value: object) -> Answer:
    return Answer(200, json.dumps(value).encode())


def describe(application: Application) -> dict[str, object]:
    return {
        "id": application.name,
        "name": application.submission.text(2),
        "state": application.state,
        "finalStatus": application.final_status,
        "diagnostics": application.diagnostics,
        "applicationTags": ",".join(application.submission.texts(12)),
        "runningContainers": sum(container.status is None for container in application.containers),
        "amContainerLogs": application.attempts[-1].containers[0].log_url if application.attempts else "",
        # These two are the double's own.
        "originalTrackingUrl": application.tracking_url,
        "masterPid": application.attempts[-1].containers[0].pid if application.attempts else 0,
    }


def serve_log(node: NodeManager, request: Request) -> Answer:
    match = re.fullmatch(r"/ws/v1/node/containers/(\w+)/logs/([\w.]+)", request.path)
    if not match or not (file := node.root / "logs" / match[1] / match[2]).is_file():
        return Answer(404)
    log = file.read_bytes()
    header = f"Container: {match[1]}\nLogType:{match[2]}\nLogLength:{len(log)}\nLogContents:\n" if log else ""
    return Answer(200, header.encode() + log + f"End of LogType:{match[2]}.\n{'*' * 70}\n\n".encode())


def serve_cluster(manager: ResourceManager, request: Request) -> Answer:
    with lock:
        match request.path.split("/")[1:]:
            case ["ws", "v1", "cluster", "apps"]:
                return as_json({"apps": {"app": [describe(each) for each in manager.applications.values()]}})
            case ["ws", "v1", "cluster", "nodes"]:
                return as_json({"nodes": {"node": [{"nodeHTTPAddress": each.web_address} for each in manager.nodes]}})
            case ["_double", "violations"]:
                found, violations[:] = "".join(rule + "\n" for rule in violations), []
                return Answer(200, found.encode())
            case ["_double", "fail-over"]:
                manager.fail_over()
            case ["_double", "lose-a-reply"]:
                manager.replies_to_lose = 1
            case ["_double", "refuse-starts", times]:
                for node in manager.nodes:
                    node.refusals = int(times)
            case ["_double", "preempt", pid]:
                (container,) = [each for node in manager.nodes for each in node.containers.values() if each.pid == int(pid)]
                container.kill(-102, "Container preempted by scheduler")
                container.end(-102, "Container preempted by scheduler")
            case _:
                return Answer(404)
    return Answer(200)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("root", type=Path, help="for the nodes' files and conf/yarn-site.xml")
    parser.add_argument("hdfs", type=Path, help="the directory that stands for HDFS")
    parser.add_argument("--no-virtual-memory-check", action="store_true")
    options = parser.parse_args()

    nodes = []
    for host, rack in RACKS.items():
        node = NodeManager(host, rack, options.root / host, options.hdfs, not options.no_virtual_memory_check)
        on_host = argparse.Namespace(**vars(options) | {"host": host})
        node.web_address = Server(on_host, partial(serve_log, node)).address
        nodes.append(node)
    manager = ResourceManager(nodes)
    web = Server(options, partial(serve_cluster, manager))
    secured = RpcServer("127.0.0.1", "ApplicationClientProtocolPB", {}, None)
    secured.wants_kerberos = True

    site = {"ha.enabled": "true", "ha.rm-ids": "one, two", "webapp.address": web.address}
    for id, (for_clients, for_masters) in zip(("one", "two"), manager.pairs):
        site[f"hostname.{id}"] = "127.0.0.1"
        site[f"address.{id}"] = f"${{yarn.resourcemanager.hostname.{id}}}:{for_clients.port}"
        site[f"scheduler.address.{id}"] = f"127.0.0.1:{for_masters.port}"
    properties = "".join(
        f"<property><name>yarn.resourcemanager.{name}</name><value>{value}</value></property>\n"
        for name, value in site.items()
    )
    (options.root / "conf" / "yarn-site.xml").write_text(f"<configuration>\n{properties}</configuration>\n")
    print(f"127.0.0.1:{secured.port}", end="")
    announce_and_wait()


if __name__ == "__main__":
    main()
