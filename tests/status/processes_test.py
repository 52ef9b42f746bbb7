"""The progress bar on a terminal, log lines, and a running driver's REST API, metrics and event log."""

import fcntl
import io
import json
import os
import pathlib
import pty
import re
import select
import struct
import subprocess
import sys
import tempfile
import termios
import unittest
import zipfile

import probe


def screen_of(output):
    """The lines that a terminal shows after this output."""
    lines, column = [""], 0
    for piece in re.findall(r"\x1b\[K|.", output, re.DOTALL):
        if piece == "\n":
            lines.append("")
        elif piece == "\r":
            column = 0
        elif piece == "\x1b[K":
            lines[-1] = lines[-1][:column]
        else:
            lines[-1] = lines[-1].ljust(column)[:column] + piece + lines[-1][column + 1 :]
            column += 1
    return [line.rstrip() for line in lines]


class Case(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = pathlib.Path(directory.name)

    def start(self, command, **streams):
        environment = {**os.environ, "TERM": "xterm", "COLUMNS": ""}
        process = self.enterContext(subprocess.Popen(command, cwd=self.directory, env=environment, **streams))
        self.addCleanup(process.kill)
        return process


class Terminal(Case):
    def check_bar(self, master):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        process = self.start(probe.command(master, {}, "wait", "hold"), stdin=subprocess.PIPE, stdout=theirs, stderr=theirs)
        os.close(theirs)
        output = bytearray()

        def shows(pattern):
            while select.select([ours], [], [], 0)[0]:
                output.extend(os.read(ours, 65536))
            return re.search(pattern, "\n".join(screen_of(output.decode())))

        bar = r"\[Stage 0:=+> +\(3 \+ 1\) / 4\]"
        probe.wait_until(lambda: shows(bar), "the bar")
        self.assertEqual(len(shows(bar)[0]), 100)
        (self.directory / "log").touch()
        probe.wait_until(lambda: shows("saw log.*\n" + bar), "the bar below the log line")
        (self.directory / "go").touch()
        probe.wait_until(lambda: shows("holding.*\n"), "the result")
        lines = [re.sub(r"^\d{4}-[-\d]+ [\d:.]+ ", "", line) for line in screen_of(output.decode())]
        self.assertEqual(lines, ["warning: saw log", "4 words", "holding", ""])
        process.stdin.close()
        self.assertEqual(process.wait(), 0)

    def test_the_bar_gives_way_to_log_lines_and_results(self):
        self.check_bar("local[2]")

    def test_the_bar_gives_way_to_the_lines_of_executor_processes(self):
        self.check_bar("local-cluster[1,2,256]")

    def errors_of(self, settings, *steps):
        return subprocess.run(probe.command("local[2,2]", settings, *steps), check=True, capture_output=True).stderr.decode()

    def test_a_sound_run_is_silent(self):
        self.assertEqual(self.errors_of({}, "count"), "")

    def test_every_message_and_every_error_text_takes_one_line(self):
        errors = self.errors_of({"spark.iskra.rpc.logMessages": "true"}, "throw")
        self.assertIn("LaunchTask", errors)
        self.assertIn('<b>bad</b> "row"\\n\\x1b[31m\\xff\\u009b é', errors)
        for line in errors.splitlines():
            self.assertRegex(line, r"^\d{4}-[^\x00-\x1f\x7f-\x9f]*$")


class RunningDriver(Case):
    def serve(self, settings, *steps):
        settings = {"spark.ui.enabled": "true", "spark.ui.port": 0, **probe.logging_to(self.directory), **settings}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = self.start(probe.command("local[2]", settings, *steps, "hold"), **pipes)
        self.base, self.token = re.search(r"(http://\S+)/\?(token=\S+)", self.process.stderr.readline().decode()).groups()
        self.assertIn(b"holding\n", self.process.stdout)
        self.application = "/api/v1/applications/" + json.loads(self.get("/api/v1/applications"))[0]["id"]

    def get(self, path):
        return probe.fetch(self.base + path + ("&" if "?" in path else "?") + self.token)

    def rest(self, path):
        return json.loads(self.get(f"{self.application}/{path}"))

    def test_the_rest_api_and_the_downloaded_log_agree(self):
        self.serve({"spark.my.secret": "hunter2"}, "count", "count", "throw")
        jobs = self.rest("jobs")
        self.assertEqual([job["status"] for job in jobs], ["FAILED", "SUCCEEDED", "SUCCEEDED"])
        self.assertEqual(jobs[1]["numSkippedTasks"], 3)
        (failed,) = self.rest("stages/4/0/taskList?status=failed")
        self.assertEqual(failed["errorMessage"], 'std::runtime_error: <b>bad</b> "row"\n\x1b[31m\ufffd\x9b é')
        (cached,) = self.rest("storage/rdd")
        self.assertEqual(cached["numCachedPartitions"], 2)
        self.assertGreater(cached["memoryUsed"], 0)
        self.assertEqual(dict(self.rest("environment")["sparkProperties"])["spark.my.secret"], "*********(redacted)")

        zipfile.ZipFile(io.BytesIO(self.get(self.application + "/logs"))).extractall(self.directory / "download")
        (log,) = (self.directory / "download").iterdir()
        self.assertEqual(probe.replay(log, "jobs/0", "jobs/1", "storage/rdd"), [jobs[2], jobs[1], [cached]])

    def test_the_token_stays_out_of_a_file_that_everyone_can_read(self):
        shared = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory(dir="/tmp")))
        shared.chmod(0o755)
        log = shared / "job.out"
        with log.open("w") as errors:
            log.chmod(0o644)
            command = probe.command("local[1]", {"spark.ui.enabled": "true", "spark.ui.port": 0}, "hold")
            process = self.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        process.stdout.readline()
        self.assertNotIn("token=", log.read_text())
        private = pathlib.Path(log.read_text().split()[-1])
        self.assertEqual(private.stat().st_mode & 0o777, 0o600)
        self.assertIn(b"<html", probe.fetch(private.read_text().strip()))
        process.communicate()
        self.assertEqual(list(shared.iterdir()), [log])

    @unittest.skipIf(os.environ.get("WITH_HTTP") == "0", "built without HDFS")
    def test_a_log_on_hdfs_can_be_read_during_the_run_and_is_completed(self):
        double = pathlib.Path(__file__).resolve().parents[1] / "stores" / "webhdfs_double.py"
        server = self.start([sys.executable, "-B", double, self.directory], stdout=subprocess.PIPE)
        self.serve({"spark.eventLog.dir": f"webhdfs://{server.stdout.readline().split()[0].decode()}/"}, "count")
        (log,) = self.directory.iterdir()
        self.assertEqual(len(zipfile.ZipFile(io.BytesIO(self.get(self.application + "/logs"))).namelist()), 2)
        self.assertEqual(probe.replay(log, "jobs"), [self.rest("jobs")])
        self.assertEqual(self.process.communicate()[1], b"")
        self.assertEqual(list(log.glob("*.inprogress")), [])
        self.assertTrue(probe.replay(log, "/api/v1/applications")[0][0]["attempts"][0]["completed"])

    def test_a_driver_that_is_told_to_stop_completes_its_log(self):
        settings = {**probe.logging_to(self.directory), "spark.eventLog.rolling.enabled": "false"}
        process = self.start(probe.command("local[2]", {**settings, "spark.eventLog.compress": "false"}, "wait"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        probe.wait_until(lambda: any(b"TaskEnd" in log.read_bytes() for log in self.directory.iterdir()), "a task")
        process.terminate()
        process.wait()
        (log,) = self.directory.iterdir()
        self.assertEqual(log.suffix, "")
        self.assertEqual([job["status"] for job in probe.replay(log, "jobs")[0]], ["FAILED"])

    def test_metrics_follow_the_exposition_format(self):
        self.serve({"spark.app.name": 'a "b" \\ {c}\n', "spark.metrics.namespace": "my.job"}, "count")
        label = r'[a-z_]+="(?:[^"\\\n]|\\["\\n])*"'
        samples = {}
        for path in ("/metrics/prometheus", "/metrics/executors/prometheus"):
            for line in self.get(path).decode().splitlines():
                if heading := re.fullmatch(r"# TYPE ([a-zA-Z_]\w*) (counter|gauge)", line):
                    family = heading[1]
                    self.assertNotIn(family, samples)
                else:
                    samples[family] = float(re.fullmatch(rf"{family}\{{{label}(?:,{label})*\}} (\S+)", line)[1])
        self.assertEqual(samples["metrics_executor_completedTasks_total"], 5)
        self.assertEqual(samples["metrics_my_job_driver_appStatus_jobs_succeededJobs_Count"], 1)

    def test_a_flood_of_tasks_is_counted_exactly(self):
        self.serve({"spark.ui.retainedTasks": 1000}, "tasks=20000")
        (job,) = self.rest("jobs")
        self.assertEqual((job["status"], job["numCompletedTasks"], job["numActiveTasks"]), ("SUCCEEDED", 20000, 0))
        self.assertIn(len(self.rest("stages/0/0/taskList?length=5000")), range(800, 1001))
        self.process.stdin.close()
        self.assertEqual(self.process.wait(), 0)
        (log,) = self.directory.iterdir()
        self.assertEqual(probe.replay(log, "jobs"), [[job]])


if __name__ == "__main__":
    unittest.main()
