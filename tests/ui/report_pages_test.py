"""Reports of event logs and of traces, in Chromium."""
import json
import tempfile
import unittest
from pathlib import Path

from harness import pages
from harness.browser import DOWN, END
from harness.programs import Probe, eventually, report, simulate


def scratch(clean_up):
    folder = tempfile.TemporaryDirectory()
    clean_up(folder.cleanup)
    return Path(folder.name)


def address_of_report(folder, *inputs):
    made = report(*inputs, folder=folder)
    assert made.returncode == 0 and made.stderr == "", made.stderr
    return Path(made.stdout.strip()).as_uri()


def report_of_run(folder, run, settings, master):
    probe = Probe(
        {**settings, "spark.ui.enabled": "false", "spark.eventLog.enabled": "true", "spark.eventLog.dir": str(folder)},
        master,
    )
    try:
        run(probe)
    finally:
        probe.close()
    (log,) = folder.iterdir()
    return address_of_report(folder, log)


class EventLog(pages.WorkloadPages):
    @classmethod
    def setUpClass(cls):
        cls.address = report_of_run(scratch(cls.addClassCleanup), pages.run_workload, pages.SETTINGS, pages.MASTER)
        super().setUpClass()

    def test_a_stage_of_100000_tasks(self):
        self.browser.requests()
        self.open(report_of_run(scratch(self.addCleanup), lambda probe: probe.run("many 100000"), {}, "local[2]"))
        self.check_many_tasks(100000)


class WrittenLog(pages.BrowserTest):
    """Logs of shapes that the probe does not make."""

    def open_events(self, *events):
        folder = scratch(self.addCleanup)
        start = {"Event": "SparkListenerApplicationStart", "App Name": "a", "Timestamp": 1000, "User": "ada"}
        end = {"Event": "SparkListenerApplicationEnd", "Timestamp": 2000}
        (folder / "log").write_text("".join(json.dumps(event) + "\n" for event in [start, *events, end]))
        self.open(address_of_report(folder, "log"))

    def test_only_a_web_address_of_a_log_becomes_a_link(self):
        logs = {"stderr": "http://node.example/stderr", "stdout": "javascript:window.isHacked=1"}
        info = {"Host": "node", "Total Cores": 1, "Log Urls": logs}
        self.open_events(
            {"Event": "SparkListenerExecutorAdded", "Timestamp": 1000, "Executor ID": "0", "Executor Info": info}
        )
        self.browser.click("nav a", "Executors")
        self.browser.find("#executors code", logs["stdout"])
        links = "return [...document.querySelectorAll('#executors a')].map((link) => [link.href, link.rel])"
        self.assertEqual(self.browser.script(links), [[logs["stderr"], "noreferrer noopener"]])

    def test_a_long_iterative_job_shows_its_last_stages(self):
        stages = [
            {
                "Stage ID": number,
                "Stage Name": "step",
                "Number of Tasks": 4,
                "RDD Info": [],
                "Parent IDs": sorted({0, number - 1}) if number else [],
            }
            for number in range(400)
        ]
        self.open_events(
            {
                "Event": "SparkListenerJobStart",
                "Job ID": 0,
                "Stage IDs": list(range(400)),
                "Stage Infos": stages,
                "Submission Time": 1000,
            }
        )
        self.browser.click("#jobs a")
        self.browser.find("main", "The last 150 of 400 stages")
        self.assertEqual(len(self.browser.texts(".stage")), 150)


class Trace(pages.BrowserTest):
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch(cls.addClassCleanup)
        simulate(cls.folder)
        cls.lines = [line for line in (cls.folder / "run.trace").read_text().splitlines() if line[0] != "{"]
        cls.address = address_of_report(cls.folder, "run.trace")
        super().setUpClass()

    def shows(self, events):
        self.browser.find(".note", f"{events:,} of {len(self.lines):,} events")

    def test_faults_are_marked_and_can_be_stepped_through(self):
        self.open(self.address)
        self.shows(len(self.lines))
        self.browser.find("text.node", "driver")
        self.assertEqual(len(self.browser.texts(".marks button")), 2)
        self.browser.click("button", "Next fault")
        self.browser.find(".row.fault.selected", "crash executor-")
        self.browser.find(".row.dropped", "LaunchTask")
        self.browser.screenshot("sequence")
        self.browser.click("option", "endpoint")
        self.browser.find("text.endpoint", "DAGScheduler")
        self.browser.screenshot("sequence-endpoints")
        self.browser.click("button", "Next fault")
        self.browser.find(".row.fault.selected", "pause executor-1")

    def test_filters_hide_messages_but_never_faults(self):
        self.open(self.address)
        launches = sum(" LaunchTask " in line for line in self.lines)
        self.browser.click("summary", "Messages")
        self.browser.click(".options label", "LaunchTask")
        self.shows(len(self.lines) - launches)
        self.browser.screenshot("sequence-filter")
        self.browser.click(".menu[open] button", "All")
        self.browser.type(".filters input[type=search]", "launchtask")
        self.shows(launches + 2)
        self.browser.click("summary", "Nodes")
        self.browser.click(".menu[open] label", "executor-1")
        self.shows(sum(" LaunchTask " in line and "-> executor-1/" not in line for line in self.lines) + 2)

    def test_names_and_contents_stay_text(self):
        self.open(self.address)
        self.browser.type(".filters input[type=search]", "lovelace")
        self.browser.click(".row.send", "Break")
        self.browser.find(".event", "/people/<img src=x> Ada Lovelace")
        self.browser.find(".event pre", "</script><script>")

    def test_the_tables_lead_into_the_diagram(self):
        self.open(self.address)
        self.browser.click("nav a", "Endpoints")
        self.browser.find("#endpoints", "DAGScheduler")
        self.browser.click("nav a", "Faults")
        self.browser.screenshot("faults")
        self.browser.click("#faults tr:has(.bad) a")
        self.browser.find(".row.fault.selected", "crash")

    def test_a_trace_without_times_or_contents(self):
        self.open(address_of_report(self.folder, "bare.trace"))
        self.shows(len(self.lines))
        self.browser.find(".row", "RegisterExecutor")

    def shows_the_job_and_the_diagram(self, *inputs):
        self.open(address_of_report(self.folder, *inputs))
        self.browser.click("nav a", "Jobs")
        self.browser.click("#jobs a", "Simulated")
        self.browser.find(".graph")
        self.browser.click("nav a", "Sequence")
        self.shows(len(self.lines))

    def test_a_whole_trace_shows_its_jobs_too(self):
        self.shows_the_job_and_the_diagram("run.trace")

    def test_any_trace_and_its_event_log_make_one_report(self):
        self.shows_the_job_and_the_diagram("run.log", "bare.trace")

    def test_a_million_events_are_drawn_a_screen_at_a_time(self):
        events = 1_000_000
        with (self.folder / "long.trace").open("w") as trace:
            for number in range(events):
                what = "!! crash b" if number == 900_000 else f"a/client -> b/store Write {{{number}}}"
                trace.write(f"{number / 1000:.6f} {what}\n")
        self.open(address_of_report(self.folder, "long.trace"))
        self.browser.find(".note", "1,000,000 of 1,000,000")
        self.browser.click("button", "Next fault")
        self.browser.find(".row.fault.selected", "crash b")
        self.browser.type(".viewport", DOWN)
        self.browser.find(".row.selected", "{900001}")
        self.browser.press(END)
        self.browser.find(".row.selected", "{999999}")
        self.assertLess(len(self.browser.texts(".row")), 50)
        self.browser.script("document.querySelector('.viewport').scrollTop = 0")
        self.browser.find(".row", "{0}")
        self.browser.type(".filters input[type=search]", "{123456}")
        eventually(lambda: len(self.browser.texts(".row")) == 2, "the message and the fault")


if __name__ == "__main__":
    unittest.main()
