"""Runs the measurements and prints their table. scripts/bench builds the tools that it needs."""

import argparse
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import history
import kubernetes
import large
import live
import replays
import view
from bench import Bench, Failure, Row
from stories import write_libraries

QUICK = [replays.pipeline, large.listing, replays.mesos, kubernetes.frames, kubernetes.failed_jobs,
         kubernetes.pods]
SLOW = [live.storm, live.trickle, live.idle, live.idle_with_failures, live.usage, view.status,
        large.memory, large.stalls, large.growth, live.churn, history.history]
MEASUREMENTS = {measure.__name__: measure for measure in QUICK + SLOW}


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--tasktally", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--tools", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--scale", action="store_true", help="add the live and large-scale rows")
    parser.add_argument("--smoke", action="store_true", help="run every row on a tiny input")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MEASUREMENTS))
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(MEASUREMENTS):
        parser.error(f"there is no measurement {name}")
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
            f"load average {os.getloadavg()[0]:.1f} at the start")


def print_table(rows: list[Row], judged: bool) -> None:
    lines = [["Measure", "Result", "Target", "Met"]]
    for row in rows:
        verdict = ("yes" if row.met else "NO") if row.target else ""
        lines.append([row.measure, row.result, row.target, verdict])
    if not judged:
        lines = [line[:2] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")


def main() -> int:
    arguments = read_arguments()
    chosen = [MEASUREMENTS[name] for name in arguments.names]
    machine, rows, status = describe_machine(), [], 0
    for measure in chosen or QUICK + (SLOW if arguments.scale or arguments.smoke else []):
        print(f"==> Measuring: {measure.__name__}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="bench-") as work:
            bench = Bench(arguments.tasktally, arguments.tools, Path(work), arguments.smoke)
            write_libraries(bench.work)
            try:
                rows.extend(measure(bench))
            except Failure as failure:
                print(f"{measure.__name__}: {failure}", file=sys.stderr)
                rows.append(Row(measure.__name__, "FAILED"))
                status = 1
    print(machine + "\n")
    print_table(rows, judged=not arguments.smoke)
    return status


if __name__ == "__main__":
    sys.exit(main())
