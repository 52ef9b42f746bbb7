"""The guards of the driver's web server."""
import http.client
import json
import os
import socket
import unittest
from pathlib import Path

from harness.programs import Probe

PATHS = ["/", "/ui/application", "/ui/settings", "/api/v1/applications", "/metrics/prometheus", "/nowhere"]


def fetch(probe, target, method="GET", headers=None, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", probe.port, timeout=60)
    try:
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        connection.close()


def listening_addresses(probe):
    """Of the process's own sockets, as /proc writes them."""
    descriptors = Path(f"/proc/{probe.process.pid}/fd")
    sockets = {os.path.realpath(descriptor).rpartition("/")[2] for descriptor in descriptors.iterdir()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


class ServerTest(unittest.TestCase):
    def start(self, settings=None):
        probe = Probe(settings)
        self.addCleanup(probe.close)
        return probe

    def connect(self, probe):
        client = socket.create_connection(("127.0.0.1", probe.port), timeout=60)
        self.addCleanup(client.close)
        return client


class Guards(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.probe = Probe({"spark.app.name": "private-name", "spark.ui.proxyBase": "/proxy/app/"})
        cls.addClassCleanup(cls.probe.close)
        cls.token = cls.probe.token

    def exchange(self, request):
        """All that the server says until it closes the connection."""
        client = self.connect(self.probe)
        client.sendall(request.encode())
        with client.makefile("rb") as stream:
            return stream.read().decode()

    def test_every_path_needs_the_whole_token(self):
        flipped = self.token[:-1] + ("0" if self.token[-1] != "0" else "1")
        for path in PATHS:
            answers = [fetch(self.probe, path), fetch(self.probe, path, headers={"Cookie": f"token={self.token}"})]
            for wrong in ["", self.token[:-1], self.token + "0", flipped]:
                answers.append(fetch(self.probe, f"{path}?token={wrong}"))
                answers.append(fetch(self.probe, path, headers={"Authorization": f"Bearer {wrong}"}))
            for answer in answers:
                self.assertEqual(answer.status, 401, path)
                self.assertNotIn("private-name", answer.text)
                self.assertNotIn(self.token, answer.text)

    def test_the_token_goes_in_the_query_or_a_bearer_header(self):
        for path in PATHS:
            expected = 404 if path == "/nowhere" else 200
            self.assertEqual(fetch(self.probe, f"{path}?token={self.token}").status, expected, path)
            for scheme in ["Bearer", "bearer"]:
                self.assertEqual(
                    fetch(self.probe, path, headers={"Authorization": f"{scheme} {self.token}"}).status, expected
                )

    def test_the_token_cannot_leave_by_cookie_referrer_or_script(self):
        page = fetch(self.probe, f"/?token={self.token}")
        self.assertIsNone(page.getheader("Set-Cookie"))
        self.assertIsNone(page.getheader("Access-Control-Allow-Origin"))
        self.assertEqual(page.getheader("Referrer-Policy"), "no-referrer")
        self.assertEqual(page.getheader("Cache-Control"), "no-store")
        policy = page.getheader("Content-Security-Policy")
        self.assertIn("default-src 'none'", policy)
        self.assertIn("frame-ancestors 'none'", policy)
        self.assertNotIn("unsafe", policy)
        self.assertNotIn(self.token, page.text)

    def test_it_is_read_only(self):
        for method in ["POST", "PUT", "DELETE", "PATCH", "OPTIONS"]:
            self.assertEqual(
                fetch(self.probe, f"/api/v1/applications?token={self.token}", method, body="x").status, 405
            )

    def test_head_has_no_body(self):
        answer = self.exchange(f"HEAD /?token={self.token} HTTP/1.1\r\nConnection: close\r\n\r\n")
        self.assertTrue(answer.startswith("HTTP/1.1 200"))
        self.assertTrue(answer.endswith("\r\n\r\n"))

    def test_a_body_is_not_taken_for_a_request(self):
        request = f"GET /ui/jobs?token={self.token} HTTP/1.1\r\n"
        inner = request + "\r\n"
        self.assertEqual(
            self.exchange(f"{request}Content-Length: {len(inner)}\r\n\r\n{inner}").count("HTTP/1.1 200"), 1
        )
        self.assertEqual(self.exchange(f"{inner}{request}Connection: close\r\n\r\n").count("HTTP/1.1 200"), 2)

    def test_bad_requests_are_refused(self):
        for request, status in [
            ("hello there\r\n\r\n", 400),
            (f"GET /%zz?token={self.token} HTTP/1.1\r\n\r\n", 400),
            (f"GET /?token={self.token}&a=%4 HTTP/1.1\r\n\r\n", 400),
            (f"GET /{'a' * 100_000} HTTP/1.1\r\n\r\n", 431),
            ("POST / HTTP/1.1\r\nContent-Length: 9000000000\r\n\r\n", 413),
            (f"GET /../../etc/passwd?token={self.token} HTTP/1.0\r\n\r\n", 404),
        ]:
            self.assertIn(f" {status} ", self.exchange(request).partition("\r\n")[0], request[:40])

    def test_silent_clients_are_bounded_timed_out_and_crowd_nobody_out(self):
        user = http.client.HTTPConnection("127.0.0.1", self.probe.port, timeout=60)
        self.addCleanup(user.close)
        user.request("GET", f"/ui/jobs?token={self.token}")
        user.getresponse().read()
        silent = [self.connect(self.probe) for _ in range(200)]
        silent[-1].sendall(b"GET / HTT")
        self.assertEqual(fetch(self.probe, f"/ui/jobs?token={self.token}").status, 200)
        self.assertLess(len(os.listdir(f"/proc/{self.probe.process.pid}/fd")), 100)
        user.request("GET", f"/ui/jobs?token={self.token}")
        self.assertEqual(user.getresponse().status, 200)
        self.assertEqual(silent[-1].recv(1), b"")

    def test_paths_may_carry_the_prefix_of_a_proxy(self):
        for path, status in [
            ("/proxy/app", 200),
            ("/proxy/app/", 200),
            ("/proxy/app/api/v1/version", 200),
            ("/proxy/apple", 404),
        ]:
            self.assertEqual(fetch(self.probe, f"{path}?token={self.token}").status, status, path)

    def test_what_was_seen_is_not_sent_again(self):
        first = json.loads(fetch(self.probe, f"/ui/jobs?token={self.token}").text)
        again = f"/ui/jobs?token={self.token}&seen={first['revision']}"
        self.assertNotIn("data", json.loads(fetch(self.probe, again).text))
        self.probe.run("many 2")
        self.assertEqual(len(json.loads(fetch(self.probe, again).text)["data"]), len(first["data"]) + 1)


class Settings(ServerTest):
    def test_under_a_local_master_nothing_listens_unless_asked(self):
        probe = self.start({"spark.ui.enabled": None})
        probe.run("many 2")
        self.assertEqual(listening_addresses(probe), [])
        self.assertEqual(probe.errors(), "")

    def test_by_default_it_takes_loopback_a_port_from_4040_and_a_new_token(self):
        first, second = (self.start({"spark.ui.port": None}) for _ in range(2))
        for probe in [first, second]:
            self.assertIn(probe.port, range(4040, 4057))
            self.assertEqual(listening_addresses(probe), [f"0100007F:{probe.port:04X}"])
            self.assertRegex(probe.token, "^[0-9a-f]{32}$")
        self.assertNotEqual(first.port, second.port)
        self.assertNotEqual(first.token, second.token)

    def test_the_address_and_the_token_can_be_chosen_and_the_token_stays_hidden(self):
        token = "a-token-for-prometheus"
        probe = self.start({"spark.iskra.ui.bindAddress": "127.0.0.2"})
        self.assertTrue(probe.address.startswith("http://127.0.0.2:"))
        self.assertEqual(listening_addresses(probe), [f"0200007F:{probe.port:04X}"])
        settings = fetch(self.start({"spark.iskra.ui.token": token}), f"/ui/settings?token={token}").text
        self.assertIn("spark.iskra.ui.token", settings)
        self.assertNotIn(token, settings)

    def test_what_cannot_work_stops_the_application_and_names_the_setting(self):
        taken = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(taken.close)
        for settings, words in [
            (
                {"spark.ui.port": str(taken.getsockname()[1]), "spark.port.maxRetries": "0"},
                "already in use; set spark.ui.port",
            ),
            ({"spark.ui.port": "70000"}, "spark.ui.port"),
            ({"spark.iskra.ui.token": "short"}, "spark.iskra.ui.token"),
            ({"spark.iskra.ui.token": "long enough, but with spaces"}, "spark.iskra.ui.token"),
        ]:
            probe = self.start(settings)
            self.assertEqual(probe.stop(), 1)
            self.assertIn(words, probe.errors())

    def test_open_connections_do_not_keep_the_driver(self):
        probe = self.start()
        reader = self.connect(probe)
        # More than the sockets hold, so the server is left writing, which it would go on with for a minute.
        reader.sendall(f"GET /?token={probe.token} HTTP/1.1\r\n\r\n".encode() * 200)
        reader.recv(1)
        probe.process.stdin.close()
        self.assertEqual(probe.process.wait(45), 0)


if __name__ == "__main__":
    unittest.main()
