"""Measurements of `tasktally replay`, which runs the daemon's whole pipeline on a file."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench import MIB, Bench, Failure, Row, at_least, at_most, check_totals, show
from mesos_input import write_subscribed
from processes import Cost, run_to_end

ROUNDS = 5


def replay(bench: Bench, path: Path, expected: dict[str, int]) -> Cost:
    output = bench.work / "statsd.txt"
    cost = run_to_end([bench.tasktally, "replay", path, "--statsd", "-"], output)
    totals: Counter[str] = Counter()
    for name, value in re.findall(r"^tasktally\.([\w.]+):(\d+)\|c", output.read_text(), re.M):
        totals[name] += int(value)
    check_totals(totals, expected)
    return cost


def parse(bench: Bench, command: list[str | Path], path: Path, updates: int) -> Cost:
    output = bench.work / "events.txt"
    cost = run_to_end([*command, path], output)
    if int(output.read_text()) != updates:
        raise Failure(f"{command[0]} did not see all {updates} events")
    return cost


def pipeline(bench: Bench) -> Iterator[Row]:
    path = bench.new_path("events.ndjson")
    written = json.loads(subprocess.check_output([
        bench.tools / "loadgen", "-stories", bench.work / "mixed.json", "-write", path,
        "-updates", str(bench.size(100_000))]))
    updates, megabytes = written["updates"], path.stat().st_size / 1e6
    peers: dict[str, tuple[list[str | Path], float]] = {
        "simdjson On-Demand": ([bench.tools / "simdjson"], 0.6),
        "Node JSON.parse": (["node", Path(__file__).parent / "peers" / "parse.js"], 5),
        "Go encoding/json": ([bench.tools / "narrow"], 10),
        "jansson": ([bench.tools / "jansson"], 0),
    }
    # Taking turns spreads any other load evenly, and the best round is the least disturbed.
    ours: list[float] = []
    theirs: dict[str, list[float]] = {name: [] for name in peers}
    for _ in range(1 if bench.smoke else ROUNDS):
        ours.append(replay(bench, path, written["expected"]).cpu)
        for name, (command, target) in peers.items():
            if target or not theirs[name]:
                theirs[name].append(parse(bench, command, path, updates).cpu)
    path.unlink()

    best = min(ours)
    yield Row(f"Whole pipeline, {updates:,} updates in {megabytes:,.0f} MB",
              f"{show(megabytes / best, 'MB/s')}, {show(updates / best, 'updates/s')}")
    for name, (_, target) in peers.items():
        measure = f"  against {name}, {show(megabytes / min(theirs[name]), 'MB/s')}"
        ratio = min(theirs[name]) / best
        yield at_least(measure, ratio, target, "x") if target else Row(measure, show(ratio, "x"))


def mesos(bench: Bench) -> Iterator[Row]:
    path, tasks = bench.new_path("subscribed.recordio"), bench.size(100_000)
    write_subscribed(path, tasks)
    cost = replay(bench, path, {"task.start": tasks, "task.complete": 0, "task.failed": 0})
    path.unlink()
    yield at_most(f"Mesos SUBSCRIBED record of {tasks:,} tasks: CPU", cost.cpu, 2, "s")
    yield at_most("  peak memory", cost.peak_bytes / MIB, 64, "MiB")
