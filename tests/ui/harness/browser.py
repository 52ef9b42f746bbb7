"""Headless Chromium, driven through the W3C WebDriver protocol."""
import base64
import http.client
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .programs import eventually

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1280,1000",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
ENTER, TAB, ESCAPE, END, DOWN = "\ue007", "\ue004", "\ue00c", "\ue010", "\ue015"


class Browser:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        log = Path(self._folder.name, "log")
        with log.open("w") as output:
            self._driver = subprocess.Popen(["chromedriver", "--port=0"], stdout=output, stderr=output)
        self._session = "/session"
        try:
            self._port = int(
                eventually(lambda: re.search(r"successfully on port (\d+)\.", log.read_text()), "chromedriver")[1]
            )
            flags = [
                *FLAGS,
                f"--user-data-dir={self._folder.name}/profile",
                *(["--no-sandbox"] if os.geteuid() == 0 else []),
            ]
            wishes = {
                "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
                "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
            }
            self._session += "/" + self.call("", {"capabilities": {"alwaysMatch": wishes}})["sessionId"]
        except BaseException:
            self._driver.kill()
            raise
        # Its own first page is none of ours.
        self.open("about:blank")
        self.console()
        self.requests()

    def close(self) -> None:
        try:
            self.call("", method="DELETE")
        finally:
            self._driver.terminate()
            self._driver.wait()
            self._folder.cleanup()

    def call(self, path: str, body: object = None, method: str = "POST") -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=200)
        try:
            connection.request(method, self._session + path, json.dumps(body or {}) if method == "POST" else None)
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        assert response.status == 200, f"{path}: {value['message']}"
        return value

    def open(self, address: str) -> None:
        self.call("/url", {"url": "about:blank"})
        self.call("/url", {"url": address})

    def script(self, body: str, *arguments: object) -> Any:
        return self.call("/execute/sync", {"script": body, "args": arguments})

    def find(self, selector: str, text: str = "") -> dict[str, str]:
        """Waits for an element that holds `text`."""
        search = "return [...document.querySelectorAll(arguments[0])].find((each) => each.textContent.includes(arguments[1]))"
        try:
            return eventually(lambda: dict(self.script(search, selector, text) or {}), f"{selector} with '{text}'", 60)
        except AssertionError as error:
            raise AssertionError(
                f"{error}; the console has {self.console()}, and the page:\n{self.texts('#app')}"
            ) from None

    def texts(self, selector: str) -> list[str]:
        return list(
            self.script("return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)
        )

    def _reach(self, selector: str, text: str = "") -> dict[str, str]:
        element = self.find(selector, text)
        self.script("arguments[0].scrollIntoView({block: 'center', inline: 'nearest'})", element)
        return element

    def click(self, selector: str, text: str = "") -> None:
        (identity,) = self._reach(selector, text).values()
        self.call(f"/element/{identity}/click")

    def type(self, selector: str, keys: str) -> None:
        (identity,) = self._reach(selector).values()
        self.call(f"/element/{identity}/value", {"text": keys})

    def press(self, *keys: str) -> None:
        actions = [{"type": kind, "value": key} for key in keys for kind in ["keyDown", "keyUp"]]
        self.call("/actions", {"actions": [{"type": "key", "id": "keys", "actions": actions}]})

    def drag(self, selector: str, start: tuple[int, int], end: tuple[int, int]) -> None:
        """Between two offsets from the element's middle. If they are the same, it is a click."""
        origin = self._reach(selector)
        moves = [{"type": "pointerMove", "origin": origin, "x": x, "y": y, "duration": 50} for x, y in [start, end]]
        actions = [moves[0], {"type": "pointerDown", "button": 0}, moves[1], {"type": "pointerUp", "button": 0}]
        self.call("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]})

    def screenshot(self, name: str) -> None:
        """Saves one in the folder ISKRA_SCREENSHOTS, if that is set."""
        if folder := os.environ.get("ISKRA_SCREENSHOTS"):
            Path(folder, name + ".png").write_bytes(base64.b64decode(self.call("/screenshot", method="GET")))

    def console(self) -> list[str]:
        """What was logged since the last call, breaches of the content security policy included."""
        return [entry["message"] for entry in self.call("/se/log", {"type": "browser"})]

    def requests(self) -> list[str]:
        """The addresses that pages have asked for since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.call("/se/log", {"type": "performance"})]
        addresses = [
            event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"
        ]
        return [address for address in addresses if not address.startswith(("about:", "data:", "chrome:"))]
