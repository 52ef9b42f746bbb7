#!/usr/bin/env python3
"""Answers each request with its method, target and body, and names the client's port. Prints its host:port."""

import sys

sys.dont_write_bytecode = True
from double import Answer, Request, Server, announce_and_wait, argument_parser


def echo(request: Request) -> Answer:
    line = f"{request.method} {request.target}\n".encode()
    return Answer(200, line + request.body, {"X-Client-Port": request.headers["x-client-port"]})


if __name__ == "__main__":
    options = argument_parser(__doc__).parse_args()
    announce_and_wait(Server(options, echo, options.port))
