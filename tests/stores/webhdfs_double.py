#!/usr/bin/env python3
"""A strict WebHDFS over a local directory. Prints the active and the standby NameNode's host:port."""

import json
import os
import shutil
import stat
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

sys.dont_write_bytecode = True
from double import Answer, Request, Server, announce_and_wait, argument_parser

# The method and the parameters of each operation.
OPERATIONS = {
    "GETFILESTATUS": ("GET", ""),
    "LISTSTATUS_BATCH": ("GET", "startAfter"),
    "GET_BLOCK_LOCATIONS": ("GET", "offset length"),
    "OPEN": ("GET", "offset length buffersize excludedatanodes"),
    "CREATE": ("PUT", "overwrite createparent permission replication blocksize excludedatanodes"),
    "APPEND": ("POST", "excludedatanodes"),
    "MKDIRS": ("PUT", "permission"),
    "RENAME": ("PUT", "destination renameoptions"),
    "DELETE": ("DELETE", "recursive"),
}


def refusal(exception: str, message: str) -> Answer:
    status = {"FileNotFoundException": 404, "IllegalArgumentException": 400}.get(exception, 403)
    body = {"RemoteException": {"exception": exception, "javaClassName": exception, "message": message}}
    return Answer(status, json.dumps(body).encode())


def success(body: dict[str, Any]) -> Answer:
    return Answer(200, json.dumps(body).encode(), {"Content-Type": "application/json"})


class Hdfs:
    def __init__(self, root: Path, page: int, block_size: int, hosts: list[str]) -> None:
        self.root, self.page, self.block_size, self.hosts = root, page, block_size, hosts
        self.data_node_url = ""
        self.created: dict[int, tuple[int, int]] = {}  # The id and the block size, by inode.
        self.last_id = 1 << 40

    def local(self, path: str) -> Path:
        names = path.rstrip("/").split("/")
        if not path.startswith("/") or any(name in ("", ".", "..") or ":" in name for name in names[1:]):
            raise refusal("IllegalArgumentException", f"Invalid path name {path}")
        found = self.root.joinpath(*names)
        if any(parent.is_file() for parent in found.parents):
            raise refusal("AccessControlException", f"{path} (is not a directory)")
        return found

    def parse(self, request: Request) -> tuple[str, Path]:
        query = request.query
        method, parameters = OPERATIONS.get(query.get("op", ""), ("", ""))
        unknown = set(query) - {"op", "user.name", *parameters.split()}
        if method != request.method or unknown or not request.path.startswith("/webhdfs/v1/"):
            raise refusal("IllegalArgumentException", f"Invalid request {request.method} {request.target}")
        if not query.get("user.name"):
            raise refusal("AccessControlException", "Permission denied: user=dr.who")
        return query["op"], self.local(request.path.removeprefix("/webhdfs/v1"))

    def status(self, path: Path, suffix: str = "") -> dict[str, Any]:
        if not path.exists():
            raise refusal("FileNotFoundException", f"File does not exist: /{path.relative_to(self.root)}")
        facts = path.stat()
        file_id, block_size = self.created.get(facts.st_ino, (facts.st_ino, self.block_size))
        return {
            "pathSuffix": suffix,
            "type": "DIRECTORY" if path.is_dir() else "FILE",
            "length": 0 if path.is_dir() else facts.st_size,
            "blockSize": 0 if path.is_dir() else block_size,
            "modificationTime": facts.st_mtime_ns // 1_000_000,
            "permission": f"{stat.S_IMODE(facts.st_mode):o}",
            "fileId": file_id,
        }

    def listing(self, path: Path, after: str) -> Answer:
        entries, remaining = [self.status(path)], 0
        if path.is_dir():
            names = sorted(name for name in os.listdir(path) if name > after)
            entries = [self.status(path / name, name) for name in names[: self.page]]
            remaining = len(names) - len(entries)
        partial = {"FileStatuses": {"FileStatus": entries}}
        return success({"DirectoryListing": {"partialListing": partial, "remainingEntries": remaining}})

    def blocks(self, path: Path) -> Answer:
        file = self.status(path)
        size, block_size = file["length"], file["blockSize"]
        blocks = [
            {
                "startOffset": start,
                "block": {"numBytes": min(block_size, size - start)},
                "locations": [{"hostName": self.hosts[start // block_size % len(self.hosts)]}],
            }
            for start in range(0, size, block_size)
        ]
        return success({"LocatedBlocks": {"fileLength": size, "locatedBlocks": blocks}})

    def rename(self, source: Path, target: Path, option: str) -> Answer:
        if option not in ("NONE", "OVERWRITE"):
            raise refusal("IllegalArgumentException", "this double renames only with an option")
        self.status(source)
        if target == source or (target.exists() and option == "NONE" and source.is_dir() == target.is_dir()):
            raise refusal("FileAlreadyExistsException", "rename destination already exists")
        if source in target.parents or (target.exists() and source.is_dir() != target.is_dir()):
            raise refusal("IOException", "Source and destination must both be directories")
        if target.is_dir() and os.listdir(target):
            raise refusal("IOException", "rename destination directory is not empty")
        self.status(target.parent)
        source.rename(target)
        return Answer(200)

    def name_node(self, request: Request) -> Answer:
        operation, path = self.parse(request)
        query = request.query
        if request.body:
            raise refusal("IllegalArgumentException", "a NameNode takes no data")
        if operation == "GETFILESTATUS":
            return success({"FileStatus": self.status(path)})
        if operation == "LISTSTATUS_BATCH":
            return self.listing(path, query.get("startAfter", ""))
        if operation == "GET_BLOCK_LOCATIONS":
            return self.blocks(path)
        if operation == "RENAME":
            return self.rename(path, self.local(query["destination"]), query.get("renameoptions", ""))
        if operation == "MKDIRS":
            if path.is_file():
                raise refusal("FileAlreadyExistsException", "Path is not a directory")
            path.mkdir(int(query.get("permission", "755"), 8), parents=True, exist_ok=True)
            return success({"boolean": True})
        if operation == "DELETE":
            existed = path.exists() and path != self.root
            if existed and path.is_dir() and os.listdir(path) and query.get("recursive") != "true":
                raise refusal("PathIsNotEmptyDirectoryException", "Directory is not empty")
            if existed:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            return success({"boolean": existed})
        if "excludedatanodes" in query:
            raise refusal("IOException", "Failed to find datanode, suggest to check cluster health")
        if operation != "CREATE":
            self.status(path)
        location = f"{self.data_node_url}{quote(request.path)}?{request.target.partition('?')[2]}&datanode"
        return Answer(307, headers={"Location": location})

    def create(self, path: Path, query: dict[str, str], content: bytes) -> Answer:
        if path.is_dir() or (path.exists() and query.get("overwrite") != "true"):
            raise refusal("FileAlreadyExistsException", f"{path.name} already exists")
        if query.get("createparent") == "false":
            self.status(path.parent)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.touch(int(query.get("permission", "644"), 8))
        path.write_bytes(content)
        self.last_id += 1
        self.created[path.stat().st_ino] = (self.last_id, int(query.get("blocksize", self.block_size)))
        return Answer(201)

    def data_node(self, request: Request) -> Answer:
        request.target = request.target.removesuffix("&datanode")
        operation, path = self.parse(request)
        query = request.query
        if operation == "CREATE":
            return self.create(path, query, request.body)
        size, offset = self.status(path)["length"], int(query.get("offset", 0))
        if path.is_dir():
            raise refusal("FileNotFoundException", "Path is not a file")
        if offset > 0 and offset >= size:
            raise refusal("IOException", f"Offset={offset} out of the range [0, {size})")
        with path.open("ab" if operation == "APPEND" else "rb") as file:
            if operation == "APPEND":
                file.write(request.body)
                return Answer(200)
            file.seek(offset)
            return Answer(200, file.read(int(query.get("length", size))))


def standby(request: Request) -> Answer:
    return refusal("StandbyException", "Operation category READ is not supported in state standby")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("root", type=Path, help="the directory that stands for /")
    parser.add_argument("--page", type=int, default=3, help="the entries in a page of a listing")
    parser.add_argument("--block-size", type=int, default=128 << 20)
    parser.add_argument("--hosts", default="localhost", help="a comma list; they hold a file's blocks in turn")
    options = parser.parse_args()
    hdfs = Hdfs(options.root, options.page, options.block_size, options.hosts.split(","))
    hdfs.data_node_url = Server(options, hdfs.data_node).url
    announce_and_wait(Server(options, hdfs.name_node, options.port), Server(options, standby))


if __name__ == "__main__":
    main()
