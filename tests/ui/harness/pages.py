"""What must hold of the pages both live and in a report."""
import unittest
from typing import ClassVar

from .browser import ENTER, ESCAPE, TAB, Browser
from .programs import HOSTILE, Probe

SECRET = "hunter2-do-not-show"
SETTINGS: dict[str, str | None] = {
    "spark.app.name": "Nightly billing",
    "spark.shop.password": SECRET,
    "spark.shop.motto": HOSTILE,
}
MASTER = "local-cluster[3,2,512]"


def run_workload(probe: Probe) -> None:
    probe.run(
        f"cache {HOSTILE}",
        "skew Join orders with customers",
        f"plain {HOSTILE}",
        f"fail bad invoice {HOSTILE}",
        "kill 1",
        f"actors {HOSTILE}",
    )


class BrowserTest(unittest.TestCase):
    """Each test fails if its pages log anything, or ask for anything outside `home`."""

    browser: ClassVar[Browser]
    home: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self) -> None:
        is_hacked = self.browser.script("return 'isHacked' in window || document.querySelector('img') !== null")
        self.browser.open("about:blank")
        console, requests = self.browser.console(), self.browser.requests()
        self.assertFalse(is_hacked)
        self.assertEqual(console, [])
        self.assertNotEqual(requests, [])
        self.assertEqual([address for address in requests if not address.startswith(self.home)], [])

    def open(self, address: str) -> None:
        self.home = address.split("?")[0].split("#")[0]
        self.browser.open(address)

    def check_many_tasks(self, tasks: int) -> None:
        """From the list of jobs, whose only job has one stage of so many."""
        browser = self.browser
        browser.click("#jobs a")
        browser.click("#job-stages a")
        browser.find("#tasks .pager", f"1–25 of {tasks:,}")
        browser.find(".chart canvas")
        self.assertLess(browser.script("return document.querySelectorAll('*').length"), 2000)
        browser.screenshot("many-tasks")
        browser.click("#tasks th button", "Partition")
        browser.find("#tasks tbody tr:first-child td:nth-child(2)", str(tasks - 1))
        browser.click("#tasks .pager button", "Last")
        self.assertEqual(browser.texts("#tasks tbody tr:last-child td:nth-child(2)"), ["0"])
        browser.type("[aria-label=Tasks] input", "77777")
        browser.find("#tasks tbody tr:only-child", "77777")
        browser.click("#tasks button.link")
        browser.find(".detail", "partition 77777")


class WorkloadPages(BrowserTest):
    """The pages at `address` show `run_workload`."""

    address: ClassVar[str]

    def setUp(self) -> None:
        self.open(self.address)
        self.browser.find("#jobs", "Lose an executor")

    def test_the_slow_task_of_a_skewed_job_is_two_clicks_away(self) -> None:
        self.browser.screenshot("jobs")
        self.browser.click("#jobs a", "Join orders with customers")
        self.browser.find("h1", "Job 1")
        self.browser.screenshot("job")
        self.browser.click(".finding", "(partition 11)")
        self.browser.find(".detail", "partition 11 ")
        self.browser.find(".detail", "× median")
        self.browser.find("#tasks tr.selected")
        self.browser.screenshot("stage")

    def test_the_cause_of_a_failed_job_is_one_click_away_and_its_task_two(self) -> None:
        self.browser.click("#jobs a", "Check the invoices")
        self.browser.find("[aria-label='Cause of failure'] pre", f"bad invoice {HOSTILE}")
        self.browser.screenshot("failed-job")
        self.browser.click(".cause a")
        self.browser.find(".detail", "partition 2 ")
        self.browser.find(".detail pre", f"bad invoice {HOSTILE}")
        self.browser.screenshot("failed-stage")

    def test_the_first_page_names_both(self) -> None:
        self.browser.find(".finding", f"bad invoice {HOSTILE}")
        self.browser.find(".finding", "(partition 11)")
        self.browser.find("#jobs a", HOSTILE)

    def test_the_graph_draws_both_sides_of_a_join_before_it(self) -> None:
        self.browser.click("#jobs a", "Join orders with customers")
        self.browser.find(".graph")
        boxes = self.browser.script(
            "return [...document.querySelectorAll('.stage .frame')].map((box) => box.getBoundingClientRect())"
        )
        first, second, last = boxes
        self.assertEqual(first["left"], second["left"])
        self.assertGreater(abs(first["top"] - second["top"]), first["height"] - 1)
        self.assertGreater(last["left"], first["right"])
        self.assertEqual(len(self.browser.texts(".edge")), 2)
        self.browser.click(".stage", "customers")
        self.browser.find("#tasks tbody tr:nth-child(8):last-child")

    def test_the_timeline_zooms_and_selects(self) -> None:
        browser = self.browser
        browser.click(".finding", "(partition 11)")
        browser.find(".detail")
        browser.press(ESCAPE)
        browser.find("main:not(:has(.detail))")
        area = "[aria-label='Task timeline'] .u-over"
        height = browser.script("return arguments[0].clientHeight", browser.find(area))
        # Only the slow task is still running there, in one of the lanes.
        for y in range(-height // 2 + 4, height // 2, 8):
            browser.drag(area, (450, y), (450, y))
            if "partition 11 " in "".join(browser.texts(".detail")):
                break
        browser.find(".detail", "partition 11 ")
        browser.find("[aria-label='Show all']:disabled")
        browser.drag(area, (-400, 0), (-200, 0))
        browser.click("[aria-label='Show all']:enabled")
        browser.find("[aria-label='Show all']:disabled")

    def test_each_section_shows_its_facts_as_text(self) -> None:
        facts = [
            ("Stages", "#stages", "failed"),
            ("Failures", "#causes", f"bad invoice {HOSTILE}"),
            ("Failures", "#removed tbody td:first-child", "1"),
            ("Failures", "#recoveries", "executor lost"),
            ("Executors", "#executors", "removed"),
            ("Storage", "main", HOSTILE),
            ("Actors", "#actors", "<b>worker"),
            ("Actors", "#restarts", HOSTILE),
            ("Settings", "#settings", HOSTILE),
        ]
        for section, selector, text in facts:
            self.browser.click("nav a", section)
            self.browser.find(selector, text)
            self.browser.screenshot(section.lower())
        self.browser.find("#settings", "spark.shop.password")
        self.assertNotIn(SECRET, self.browser.script("return document.documentElement.outerHTML"))

    def test_an_address_of_nothing_says_so(self) -> None:
        for place in ["jobs/999", "stages/999/0", "stages/x/y", "actors/-1", "nowhere"]:
            self.open(f"{self.address}#/{place}")
            self.browser.find(".empty", "does not exist")

    def test_the_keyboard_reaches_the_slow_task(self) -> None:
        for _ in range(30):
            self.browser.press(TAB)
            if "(partition 11)" in self.browser.script("return document.activeElement.textContent"):
                break
        self.browser.press(ENTER)
        self.browser.find(".detail", "partition 11 ")

    def test_the_dark_theme_reaches_the_charts(self) -> None:
        self.browser.click(".finding", "(partition 11)")
        canvas = self.browser.find(".chart canvas")
        look = "return [getComputedStyle(document.body).color, arguments[0].toDataURL()]"
        light = self.browser.script(look, canvas)
        self.browser.click("#theme", "Dark")
        self.browser.find("#theme", "Light")
        for before, after in zip(light, self.browser.script(look, canvas)):
            self.assertNotEqual(before, after)
        self.browser.screenshot("dark")
