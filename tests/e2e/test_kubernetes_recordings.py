"""`replay` on what a real cluster sent, against each scenario's right answers."""
import json
from collections import Counter

import pytest

from harness.daemon import replay
from harness.support import recordings

SCENARIOS = sorted(path.parent for path in recordings("kubernetes").glob("*/*/expected.json"))
FILES = ("events.json", "jobs.ndjson", "nodes.ndjson", "watch.ndjson", "pods.json")
COUNTERS = ("start", "restart", "complete", "failed", "lost", "oom", "destroy")
NAMES = ("namespace", "job", "group", "task")

each_scenario = pytest.mark.parametrize("folder", SCENARIOS, ids=lambda folder: folder.name)


def files_of(folder):
    return [folder / name for name in FILES if (folder / name).exists()]


def expected(folder):
    totals = Counter()
    for task in json.loads((folder / "expected.json").read_text())["tasks"]:
        names = tuple(task[name] for name in NAMES)
        totals[names, "never started"] = task["allocations_never_started"]
        for counter, total in task["expected"].items():
            totals[names, counter] = total
            for reason, share in task["reasons"].get(counter, {}).items():
                totals[names, counter, reason] = share
    return +totals


def counted(*args, **options):
    totals = Counter()
    lines = replay(*args, **options)
    for counter in COUNTERS:
        for line in lines.named(f"task.{counter}", scheduler="kubernetes"):
            names = tuple(line.tags[name] for name in NAMES)
            totals[names, counter] += line.value
            if "reason" in line.tags:
                totals[names, counter, line.tags["reason"]] += line.value
            if counter in ("complete", "failed") and line.tags.get("started") == "false":
                totals[names, "never started"] += line.value
    return +totals


def test_every_scenario_is_packed():
    assert len(SCENARIOS) == 43


@each_scenario
def test_totals_and_reasons(folder):
    files = files_of(folder)
    assert counted(*files) == expected(folder)
    assert counted(*(path for path in files for _ in range(2))) == expected(folder)
    assert counted(*files, *files) == expected(folder)


@each_scenario
def test_a_watch_as_kubectl_saves_it(folder):
    frames = [frame for frame in map(json.loads, (folder / "watch.ndjson").open())
              if frame["type"] != "BOOKMARK"]
    evidence = files_of(folder)[:-2]
    for records in frames, [frame["object"] for frame in frames]:
        text = "".join(json.dumps(each, indent=4, sort_keys=True) + "\n" for each in records)
        assert counted(*evidence, "-", stdin=text.encode()) == expected(folder)


def test_pods_alone_miss_only_what_they_cannot_tell():
    inexact = {folder.name for folder in SCENARIOS
               if counted(*files_of(folder)[-2:]) != expected(folder)}
    assert inexact == {"job_deadline", "job_onfailure_limit", "liveness_kill", "missing_volume",
                       "kubelet_eviction_exit_0"}


def test_all_scenarios_in_one_replay():
    files = [path for folder in SCENARIOS for path in files_of(folder)]
    assert counted(*files) == sum(map(expected, SCENARIOS), Counter())
