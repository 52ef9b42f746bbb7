"""Spark's own History Server reads Iskra's event logs, and answers as Iskra does. Needs pyspark in PATH."""

import json
import os
import pathlib
import shutil
import subprocess
import tempfile
import unittest

import probe

SERVER = "http://127.0.0.1:18080"
SPARK_JOB = "import pyspark; pyspark.SparkContext().parallelize(range(9), 2).distinct().count()"

# Spark adds up each task's whole milliseconds, and Iskra the exact times.
SUMS_OF_TIMES = {"executorRunTime", "executorDeserializeTime", "shuffleFetchWaitTime", "taskTime", "totalDuration"}
# Worded differently, or in Spark as of an RDD's last block rather than now.
NOT_ALIKE = {"errorMessage", "killedTasksSummary", "memoryRemaining", "onHeapMemoryRemaining"}
# What only a JVM or push-based shuffle has.
LEFT_OUT = ("peakMemoryMetrics", "peakExecutorMetrics", "shufflePushRead", "shuffleMerged", "shuffleCorruptMerged")
ORDER_OF = ("taskId", "blockName", "address", "jobId", "stageId", "attemptId", "id")


def comparable(value):
    if isinstance(value, list):
        items = [comparable(item) for item in value]
        return sorted(items, key=lambda item: [item.get(key, 0) for key in ORDER_OF] if isinstance(item, dict) else item)
    if not isinstance(value, dict):
        return value
    if "taskId" in value:
        value = {"duration": 0, **value}
    sums = "stageId" in value or "taskTime" in value or "hostPort" in value
    return {
        key: None if key in NOT_ALIKE or (sums and key in SUMS_OF_TIMES) else comparable(item)
        for key, item in value.items()
        if not key.startswith(LEFT_OUT)
    }


def differences(ours, theirs, place):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted(ours.keys() | theirs.keys()):
            yield from differences(ours.get(key, "absent"), theirs.get(key, "absent"), f"{place}/{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs)):
            yield from differences(*pair, f"{place}[{index}]")
    elif ours != theirs:
        yield f"{place}: Iskra {str(ours)[:200]}, Spark {str(theirs)[:200]}"


def rest(path):
    return json.loads(probe.fetch(f"{SERVER}/api/v1/applications{path}"))


class HistoryServer(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        root = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.directory = root / "events"
        cls.directory.mkdir()
        cls.logs = {}
        cls.record("words", "local[2]", {}, "count", "count")
        cls.record("lost", "local-cluster[2,1,256]", {"spark.eventLog.rolling.enabled": "false"}, "die")
        plain = {"spark.eventLog.rolling.enabled": "false", "spark.eventLog.compress": "false"}
        cls.record("failed", "local[1,2]", plain, "throw")
        cls.logs["story"] = shutil.copy(pathlib.Path(__file__).with_name("fixtures") / "story", cls.directory)

        environment = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
        settings = {**probe.logging_to(cls.directory), "spark.ui.enabled": "false"}
        options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
        before = set(cls.directory.iterdir())
        (root / "job.py").write_text(SPARK_JOB)
        subprocess.run(["spark-submit", "--master", "local[1]", *options, "job.py"],
                       env=environment, cwd=root, check=True, capture_output=True)
        (cls.spark_log,) = set(cls.directory.iterdir()) - before

        cls.server_log = root / "server.log"
        environment["SPARK_HISTORY_OPTS"] = f"-Dspark.history.fs.logDirectory={cls.directory}"
        server = subprocess.Popen(["spark-class", "org.apache.spark.deploy.history.HistoryServer"], env=environment,
                                  cwd=root, stderr=cls.enterClassContext(cls.server_log.open("w")))
        cls.enterClassContext(server)
        cls.addClassCleanup(server.kill)

        def lists_all():
            assert server.poll() is None, cls.server_log.read_text()
            try:
                return len(rest("")) == len(cls.logs) + 1
            except OSError:
                return False

        probe.wait_until(lists_all, "the History Server to list every log")
        cls.ids = {name: probe.replay(log, "/api/v1/applications")[0][0]["id"] for name, log in cls.logs.items()}

    @classmethod
    def record(cls, name, master, settings, *steps):
        before = set(cls.directory.iterdir())
        settings = {"spark.app.name": name, **probe.logging_to(cls.directory), **settings}
        subprocess.run(probe.command(master, settings, *steps), check=True, capture_output=True)
        (cls.logs[name],) = set(cls.directory.iterdir()) - before

    def table(self, name, path, *fields):
        return sorted(tuple(row.get(field) for field in fields) for row in rest(f"/{self.ids[name]}/{path}"))

    def test_a_word_count(self):
        application = rest("/" + self.ids["words"])
        self.assertEqual((application["name"], application["attempts"][0]["completed"]), ("words", True))
        self.assertEqual(self.table("words", "jobs", "jobId", "status", "numCompletedTasks", "numSkippedTasks"),
                         [(0, "SUCCEEDED", 5, 0), (1, "SUCCEEDED", 2, 3)])
        self.assertEqual(self.table("words", "stages", "stageId", "status", "shuffleWriteRecords", "shuffleReadRecords"),
                         [(0, "COMPLETE", 6, 0), (1, "COMPLETE", 0, 6), (2, "SKIPPED", 0, 0), (3, "COMPLETE", 0, 0)])
        self.assertEqual(self.table("words", "allexecutors", "id", "totalCores", "completedTasks"), [("driver", 2, 7)])

    def test_a_lost_executor(self):
        self.assertEqual(self.table("lost", "jobs", "status", "numCompletedIndices"), [("SUCCEEDED", 6)])
        (lost,) = [each for each in rest(f"/{self.ids['lost']}/allexecutors") if not each["isActive"]]
        self.assertIn("KILL", lost["removeReason"].upper())
        last = [task for task in rest(f"/{self.ids['lost']}/stages/0/0/taskList") if task["index"] == 3]
        self.assertEqual([task["status"] for task in last], ["FAILED", "SUCCESS"])
        self.assertEqual(last[0]["executorId"], lost["id"])
        self.assertIn("ExecutorLostFailure", last[0]["errorMessage"])

    def test_a_failed_job(self):
        self.assertEqual(self.table("failed", "jobs", "status", "numCompletedTasks", "numFailedTasks"), [("FAILED", 3, 2)])
        (stage,) = rest(f"/{self.ids['failed']}/stages?status=failed")
        self.assertIn('<b>bad</b> "row"', stage["failureReason"])
        for (message,) in self.table("failed", "stages/0/0/taskList?status=failed", "errorMessage"):
            self.assertIn('std::runtime_error: <b>bad</b> "row"', message)

    def test_its_pages_open(self):
        for name, application in self.ids.items():
            pages = ["jobs/", "stages/", "storage/", "environment/", "executors/"]
            pages += [f"jobs/job/?id={job}" for (job,) in self.table(name, "jobs", "jobId")]
            pages += ["stages/stage/?id=%d&attempt=%d" % stage for stage in self.table(name, "stages", "stageId", "attemptId")]
            pages += [f"storage/rdd/?id={rdd}" for (rdd,) in self.table(name, "storage/rdd", "id")]
            for page in pages:
                with self.subTest(name=name, page=page):
                    self.assertIn(b"application UI", probe.fetch(f"{SERVER}/history/{application}/{page}"))
        self.assertNotRegex(self.server_log.read_text(), "ERROR|Exception parsing|Malformed")

    def test_iskra_gives_the_same_answers(self):
        for name, application in self.ids.items():
            paths = ["jobs", "stages", "allexecutors", "executors", "storage/rdd"]
            for stage, attempt, status, failed, killed in self.table(
                name, "stages", "stageId", "attemptId", "status", "numFailedTasks", "numKilledTasks"
            ):
                paths += [f"stages/{stage}/{attempt}"]
                # Spark lets failed tasks into the quantiles of the duration.
                if status == "COMPLETE" and failed + killed == 0:
                    paths += [f"stages/{stage}/{attempt}/taskSummary"]
            found = [
                line
                for path, ours in zip(paths, probe.replay(self.logs[name], *paths), strict=True)
                for line in differences(comparable(ours), comparable(rest(f"/{application}/{path}")), path)
            ]
            with self.subTest(name=name):
                self.assertFalse(found, "\n".join(found))

    def test_iskra_reads_a_log_that_spark_wrote(self):
        (application,), jobs, stages = probe.replay(self.spark_log, "/api/v1/applications", "jobs", "stages")
        self.assertEqual(comparable(jobs), comparable(rest(f"/{application['id']}/jobs")))
        fields = ("stageId", "name", "status", "numCompleteTasks", "executorRunTime", "shuffleReadBytes", "shuffleWriteBytes")
        ours, theirs = ([[stage[key] for key in fields] for stage in each] for each in (stages, rest(f"/{application['id']}/stages")))
        self.assertEqual(ours, theirs)
        self.assertEqual(len(ours), 2)


if __name__ == "__main__":
    unittest.main()
