"""The pages of a running application, in Chromium."""
import http.client
import http.server
import threading
import unittest

from harness import pages
from harness.browser import ENTER
from harness.programs import Probe, eventually


class Workload(pages.WorkloadPages):
    @classmethod
    def setUpClass(cls):
        probe = Probe(pages.SETTINGS, pages.MASTER)
        cls.addClassCleanup(probe.close)
        pages.run_workload(probe)
        cls.address = probe.address
        super().setUpClass()

    def row(self, name):
        self.browser.find("#actors tbody tr", name)
        return self.browser.script(
            """
            const titles = [...document.querySelectorAll('#actors th')].map((cell) => cell.textContent);
            const row = [...document.querySelectorAll('#actors tbody tr')].find((row) => row.textContent.includes(arguments[0]));
            return Object.fromEntries([...row.cells].map((cell, at) => [titles[at], cell.textContent]));""",
            name,
        )

    def test_actors_show_their_places_mailboxes_and_rates(self):
        self.browser.click("nav a", "Actors")
        eventually(lambda: self.row("accounts")["Members"] == "500", "the members")
        eventually(lambda: self.row("stalled")["Mailbox"] == "12", "the mailbox")
        eventually(lambda: self.row("<b>worker")["Messages/s"] != "–", "a rate")
        self.assertEqual(self.row("<b>worker")["Restarts"], "1")
        self.assertEqual(self.row("stalled")["State"], "restarting")
        self.assertIn(",", self.row("accounts")["Executors"])
        self.browser.click("#actors a", "<b>worker")
        self.browser.find("[aria-label='Messages a second'] canvas")
        self.browser.find("#places")
        self.browser.screenshot("actor")

    def test_executors_say_where_their_logs_are(self):
        self.browser.click("nav a", "Executors")
        self.browser.find("#executors .log")


class Live(pages.BrowserTest):
    def start(self, settings=None):
        self.probe = Probe(settings)
        self.addCleanup(self.probe.close)

    def test_updates_keep_scroll_order_filter_focus_and_selected_text(self):
        self.start()
        self.probe.run(*["many 2"] * 40)
        self.open(self.probe.address)
        self.browser.click("#jobs th button", "Job")
        self.browser.type("[aria-label=Jobs] input", "succ")
        self.browser.find("#jobs tbody tr:nth-child(40)")
        self.browser.script(
            "scrollTo(0, 300); getSelection().selectAllChildren(document.querySelector('#jobs tbody tr:nth-child(9) a'))"
        )
        look = """return [scrollY, getSelection().toString(), document.querySelector('input').value, document.activeElement.tagName,
                          document.querySelector('#jobs td').textContent]"""
        before = self.browser.script(look)
        self.assertEqual([before[0], before[2], before[4]], [300, "succ", "0"])
        self.assertIn("count", before[1])
        self.probe.run("many 2")
        self.browser.find("#jobs tbody tr:nth-child(41)")
        self.assertEqual(self.browser.script(look), before)

    def test_a_task_that_still_runs_is_found_and_stays_selected(self):
        self.start()
        self.open(self.probe.address)
        self.browser.find(".empty", "No job")
        self.probe.start("hang Straggler")
        self.browser.click(".finding", "(partition 11)")
        self.browser.find(".detail", "partition 11 ")
        self.browser.screenshot("running")
        self.browser.find(".detail .badge", "succeeded")

    def test_a_stage_of_100000_tasks(self):
        self.start()
        self.probe.run("many 100000")
        self.open(self.probe.address)
        self.check_many_tasks(100000)

    def test_the_page_outlives_its_driver(self):
        self.start()
        self.probe.run("plain Last words")
        self.open(self.probe.address)
        self.browser.find("#jobs", "Last words")
        self.probe.stop()
        self.browser.find(".banner", "does not answer")
        self.browser.find("#jobs", "Last words")
        self.browser.open("about:blank")
        self.assertEqual([line for line in self.browser.console() if "net::ERR_" not in line], [])

    def test_behind_a_proxy_that_strips_a_prefix_and_the_headers(self):
        self.start()
        self.probe.run("plain Proxied")
        port, prefix = self.probe.port, "/proxy/application_1_0001"

        class Proxy(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                if not self.path.startswith(prefix):
                    return self.send_error(404)
                upstream = http.client.HTTPConnection("127.0.0.1", port)
                upstream.request("GET", "/" + self.path.removeprefix(prefix).lstrip("/"))
                response = upstream.getresponse()
                self.send_response(response.status)
                self.send_header("Content-Type", response.getheader("Content-Type"))
                self.end_headers()
                self.wfile.write(response.read())
                upstream.close()

            def log_message(self, *_):
                pass

        proxy = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        self.addCleanup(proxy.server_close)
        self.addCleanup(proxy.shutdown)
        # As from a resource manager's link, which has no token.
        self.open(f"http://127.0.0.1:{proxy.server_port}{prefix}")
        self.browser.screenshot("token")
        self.assertEqual([line for line in self.browser.console() if "401" not in line], [])
        self.browser.type("input[name=token]", self.probe.token + ENTER)
        self.browser.click("#jobs a", "Proxied")
        self.browser.find(".graph")


if __name__ == "__main__":
    unittest.main()
