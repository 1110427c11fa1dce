"""Measurements of two weeks of history: writing it, and a daemon that serves it."""

import json
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path

from bench import MIB, Bench, Failure, Row, at_most, check_totals, show
from servers import Daemon, daemon, fake_nomad
from view import ask

FILTERS = ["", "&job=job-7", "&node=node-7", "&domain_value=dc1", "&reason=setup"]


def since(days: int) -> str:
    return f"since={datetime.now(timezone.utc) - timedelta(days=days):%Y-%m-%dT%H:%M:%SZ}"


def slowest(ours: Daemon, measure: str, route: str, days: int, limit: int) -> Row:
    """A request is answered in one turn of the loop, so this is its stall too."""
    costs = []
    for narrowed in FILTERS:
        time.sleep(0.25)  # Requests that follow one another are made to wait.
        began, cpu = time.monotonic(), ours.cpu()
        ask(ours, f"/api/v1/{route}?{since(days)}{narrowed}")
        costs.append((time.monotonic() - began, ours.cpu() - cpu))
    wall, cpu = (1000 * max(values) for values in zip(*costs))
    return Row(measure, f"{show(wall, 'ms')} (CPU {show(cpu, 'ms')})", f"at most {limit} ms",
               wall <= limit)


def serve(bench: Bench, state: Path, count: int, entries: int) -> Iterator[Row]:
    standing = bench.size(1000)
    with (fake_nomad(bench, "running", allocations=standing) as nomad,
          daemon(bench, nomad, listen=True, state=state) as ours):
        ours.await_sync(standing)
        time.sleep(bench.seconds(12))
        yield at_most("  an idle daemon's peak memory", ours.peak_memory() / MIB, 24, "MiB")
        status = json.loads(ask(ours, f"/api/v1/status?{since(14)}"))
        check_totals(status["totals"], {"failures": count})
        oldest = json.loads(ask(ours, f"/api/v1/history?{since(13).replace('since', 'until')}"))
        if entries > 50 and not oldest["entries"]:
            raise Failure("the first day's problems and changes are gone")
        for route in ("status", "history", "failures"):
            yield slowest(ours, f"  /api/v1/{route} of a day, the slowest filter", route, 1, 200)
            yield slowest(ours, "    of two weeks", route, 14, 250)


def history(bench: Bench) -> Iterator[Row]:
    count, state = bench.size(5_000_000), bench.new_path("state.db")
    filled = json.loads(subprocess.check_output(
        [bench.tools / "fill_history", f"{state}.history", str(count)]))
    if not filled["in_file"]:
        raise Failure("the history left its file")
    yield at_most(f"A history of 14 days and {count:,} failures: its largest size",
                  filled["largest"] / MIB, 256, "MiB")
    yield Row("  CPU for each failure", show(1e6 * filled["cpu"] / count, "µs"))
    wall, cpu = 1000 * filled["longest_turn"], 1000 * filled["longest_cpu"]
    yield Row("  longest turn of writing and pruning",
              f"{show(wall, 'ms')} (CPU {show(cpu, 'ms')})",
              "at most 250 ms", wall <= 250)
    yield from serve(bench, state, count, filled["entries"])
