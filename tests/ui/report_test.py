"""iskra-report as a command: what it reads, writes and refuses."""
import gzip
import json
import os
import re
import tempfile
import unittest
from pathlib import Path

from harness.programs import report, simulate


def resources(page):
    found = re.findall(r'<script type="application/json" id="resource:([^"]+)">(.*?)</script>', page)
    return {name: json.loads(text)["data"] for name, text in found}


class Report(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with tempfile.TemporaryDirectory() as folder:
            simulate(Path(folder))
            cls.samples = {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        for name, content in self.samples.items():
            (self.folder / name).write_bytes(content)

    def read(self, content, name="input"):
        (self.folder / name).write_bytes(content)
        made = report(name, "-o", "-", folder=self.folder)
        self.assertEqual(made.returncode, 0, made.stderr)
        return resources(made.stdout)

    def refuses(self, arguments, words):
        before = {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
        made = report(*arguments, folder=self.folder)
        self.assertEqual(made.returncode, 1, arguments)
        self.assertIn(words, made.stderr)
        self.assertEqual({path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}, before)

    def test_the_page_is_named_after_its_input_and_replaces_an_older_one(self):
        page = self.folder / "run.log.html"
        page.write_text("old")
        made = report("run.log", folder=self.folder)
        self.assertEqual((made.returncode, made.stdout, made.stderr), (0, f"{page}\n", ""))
        self.assertEqual([job["description"] for job in resources(page.read_text())["jobs"]], ["Simulated"])
        self.assertEqual({path.name for path in self.folder.iterdir()}, {*self.samples, page.name})

    def test_every_line_of_a_trace_can_be_put_together_again(self):
        for name in ["run.trace", "bare.trace"]:
            trace = self.read(self.samples[name])["trace"]
            time, lines = 0, []
            for event in range(trace["count"]):
                cell = lambda column: trace["columns"][column][event] if column in trace["columns"] else 0
                time += cell("step")
                sender, text = trace["parties"][cell("sender")], trace["texts"][cell("text")]
                if cell("kind") < 3:
                    words = [
                        sender,
                        ["->", "?>", "=>"][cell("kind")],
                        trace["parties"][cell("receiver")],
                        trace["types"][cell("type")],
                        text,
                        ["", "[held]", "[released]", "[dropped]"][cell("fate")],
                    ]
                else:
                    words = [["!!", "--", "##"][cell("kind") - 3], sender and sender + ":", text]
                lines.append(" ".join(filter(None, [trace["hasTimes"] and f"{time / 1e6:.6f}", *words])))
            self.assertEqual(lines, [line for line in self.samples[name].decode().splitlines() if line[0] != "{"])

    def test_a_whole_trace_alone_gives_the_pages_of_the_event_log(self):
        traced, logged = self.read(self.samples["run.trace"]), self.read(self.samples["run.log"])
        self.assertEqual(set(traced), {"trace", *logged})
        for name in logged.keys() - {"application", "executors"}:
            self.assertEqual(traced[name], logged[name], name)
        self.assertEqual(set(self.read(self.samples["bare.trace"])), {"trace"})

    def test_secrets_that_spark_leaves_in_its_log_stay_out_of_the_page(self):
        setting = b'"Spark Properties":{"spark.db.url":"postgresql://ada:hunter2@db/shop",'
        shown = json.dumps(self.read(self.samples["run.log"].replace(b'"Spark Properties":{', setting)))
        self.assertIn("spark.db.url", shown)
        self.assertNotIn("hunter2", shown)

    def test_names_and_types_may_hold_spaces(self):
        for line, receiver, kind in [
            ("a/x -> b/people/Ada King Visit {1, 2}", "b/people/Ada King", "Visit"),
            ("a/x -> b/people/Ada King Visit [dropped]", "b/people/Ada King", "Visit"),
            ("a/x => b pair<int, Big Thing> {1, {}}", "b", "pair<int, Big Thing>"),
            ('a/x => b/y string "A -> B {"', "b/y", "string"),
            ("a/x => b/y int 7", "b/y", "int"),
            ("a/x => b/y unsigned long 7", "b/y", "unsigned long"),
        ]:
            trace = self.read(line.encode())["trace"]
            self.assertEqual((trace["parties"][2], trace["types"][1]), (receiver, kind), line)

    def test_files_as_people_save_them_give_the_same_report(self):
        for name in ["run.trace", "run.log"]:
            clean = self.samples[name]
            expected = self.read(clean)
            for variant in [
                clean.replace(b"\n", b"\r\n"),
                b"\xef\xbb\xbf" + clean,
                clean.decode().encode("utf-16"),
                b"\n \n" + clean.replace(b"\n", b" \n\n"),
                clean.rstrip(),
            ]:
                self.assertEqual(self.read(variant), expected)
            self.assertEqual(self.read(gzip.compress(clean), "input.gz"), expected)

    def test_a_log_that_is_cut_short_is_shown_with_a_warning(self):
        log = self.samples["run.log"]
        (self.folder / "cut.inprogress").write_bytes(log[: len(log) // 2])
        made = report("cut.inprogress", "-o", "-", folder=self.folder)
        self.assertIn("ends before its application does", made.stderr)
        self.assertEqual(resources(made.stdout)["jobs"][0]["status"], "running")

    def test_bad_input_is_refused_with_its_cause(self):
        log = self.samples["run.log"].splitlines(keepends=True)
        (self.folder / "folder").mkdir()
        for name, content in {
            "empty": b"\n",
            "notes.txt": b"Dear diary\n",
            "binary": bytes(range(256)),
            "other.json": b'{"a": 1}\n',
            "broken.trace": b"0.000001 !! crash a\nsomething else\n",
            "cut.trace": b'0.000001 !! crash a\n{"Event":"SparkListenerJo',
            "broken.log": b"".join([*log[:3], b"{oops\n", *log[3:]]),
        }.items():
            (self.folder / name).write_bytes(content)
        for arguments, words in [
            ([], "name an event log"),
            (["--colour"], "'--colour'"),
            (["run.log", "-o"], "-o needs"),
            (["absent"], "absent does not exist"),
            (["empty"], "empty is empty"),
            (["notes.txt"], "line 1 is neither"),
            (["binary"], "line 1 is neither"),
            (["other.json"], "other.json"),
            (["folder"], "folder"),
            (["broken.trace"], "line 2"),
            (["cut.trace"], "line 2 is a damaged event"),
            (["broken.log"], "line 4"),
            (["run.mermaid"], "save Trace::text()"),
            (["run.trace", "bare.trace"], "a second trace"),
            (["run.log", "-o", "no/such.html"], "no/such.html"),
        ]:
            self.refuses(arguments, words)

    def test_it_never_overwrites_its_input(self):
        (self.folder / "logs").mkdir()
        (self.folder / "logs/events_1_app").write_bytes(self.samples["run.log"])
        os.symlink("run.log", self.folder / "soft")
        os.symlink("run.log", self.folder / "run.log.html")
        os.link(self.folder / "run.log", self.folder / "hard")
        for output in ["run.log", "./run.log", "logs/../run.log", "soft", "hard", f"file://{self.folder}/run.log"]:
            self.refuses(["run.log", "-o", output], "overwrite its input")
        self.refuses(["run.log"], "overwrite its input")
        self.refuses(["run.trace", "soft", "-o", "run.log"], "overwrite its input")
        self.refuses(["logs/", "-o", "logs/events_1_app"], "within the log")


if __name__ == "__main__":
    unittest.main()
