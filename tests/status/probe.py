"""Runs status_probe, whose path is the first argument, through iskra-submit."""

import json
import pathlib
import subprocess
import sys
import time
import urllib.request

PROBE = pathlib.Path(sys.argv.pop(1)).resolve()


def command(master, settings, *steps):
    options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    return [PROBE.with_name("iskra-submit"), "--master", master, *options, PROBE, *steps]


def logging_to(directory):
    return {"spark.eventLog.enabled": "true", "spark.eventLog.dir": directory}


def replay(log, *paths):
    done = subprocess.run([PROBE, "replay", log, *paths], check=True, stdout=subprocess.PIPE)
    return [json.loads(line) for line in done.stdout.splitlines()]


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=120) as response:
        return response.read()


def wait_until(condition, what):
    deadline = time.monotonic() + 180
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.05)
