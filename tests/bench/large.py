"""Measurements of the daemon on large clusters."""

import time
from collections.abc import Iterator
from typing import Any

from bench import MIB, Bench, Row, at_most, show
from live import RATE
from processes import Cost
from sampling import Wait, sampling, timing_the_loop
from servers import daemon, fake_nomad
from view import KEPT_FAILURES, ask, read_view


def follow(bench: Bench, mix: str, allocations: int, updates: int = 0,
           options: dict[str, Any] | None = None, **cluster: Any) -> Cost:
    """The cost of a baseline, of the updates, and of the first gauges after them."""
    with (fake_nomad(bench, mix, allocations=allocations, **cluster) as nomad,
          daemon(bench, nomad, **(options or {})) as ours):
        ours.await_sync(allocations)
        if updates:
            nomad.control("play", updates=updates)
        # Each node's counter is sent with the gauges, if only as 0.
        ours.wait_until(lambda: "node.failures" in nomad.control("report")["statsd"]["totals"])
        time.sleep(bench.seconds(2) / 2)
        nomad.await_totals()
        return Cost(ours.cpu(), ours.peak_memory())


def listing(bench: Bench) -> Iterator[Row]:
    count = bench.size(100_000)
    cost = follow(bench, "mixed", count, gzip=True, old_paging=True)
    yield at_most(f"A gzipped list of {count:,} allocations: CPU", cost.cpu, 3, "s")
    yield at_most("  peak memory", cost.peak_bytes / MIB, 45, "MiB")


def memory(bench: Bench) -> Iterator[Row]:
    few, many, most = bench.size(200_000), bench.size(1_000_000), bench.size(2_000_000)
    small = follow(bench, "one-task", few).peak_bytes
    each = (follow(bench, "one-task", many).peak_bytes - small) / (many - few)
    yield at_most("Memory for each one-task allocation", each, 224, "bytes")
    yield at_most(f"  {few:,} of them, 50 jobs, 20 nodes", small / MIB, 80, "MiB")
    jobs, nodes = bench.size(2000), bench.size(6100)
    large = follow(bench, "one-task", most, jobs=jobs, nodes=nodes).peak_bytes
    yield at_most(f"  {most:,} of them, {jobs:,} jobs, {nodes:,} nodes", large / MIB, 640, "MiB")


def stall_row(measure: str, waits: list[Wait]) -> Row:
    wall, cpu = (1000 * max(values) for values in zip(*waits))
    return Row(measure, f"{show(wall, 'ms')} (CPU {show(cpu, 'ms')})", "at most 250 ms",
               wall <= 250)


def stalls(bench: Bench) -> Iterator[Row]:
    count, state = bench.size(1_000_000), bench.new_path("state.db")
    shape = {"jobs": max(bench.size(2000), 50), "nodes": bench.size(6100)}
    kept = bench.size(KEPT_FAILURES)
    with fake_nomad(bench, "mixed", allocations=count, **shape) as nomad:
        with daemon(bench, nomad, listen=True, state=state, keep_failures=kept,
                    serve_messages=True) as ours:
            ours.wait_until(ours.answers)
            with timing_the_loop(ours) as waits:
                ours.await_sync(count)
                time.sleep(bench.seconds(2))
            yield stall_row(f"Longest stall at {count:,}: the baseline and its checkpoint", waits)
            # This is long enough for two gauge rounds to fall among the requests.
            with timing_the_loop(ours) as waits, sampling(lambda: read_view(bench, ours), 0.1):
                time.sleep(bench.seconds(22))
            yield stall_row(f"  the status and {kept:,} failures, asked for over and over", waits)
        saved = state.stat().st_size

        nomad.control("collect", oldest=count // 2)
        began = time.monotonic()
        with daemon(bench, nomad, listen=True, state=state) as ours:
            ours.wait_until(ours.answers)
            restart = time.monotonic() - began
            with timing_the_loop(ours) as waits:
                ours.wait_until(lambda: "in sync with Nomad" in ours.log.read_text())
                # In a list of this size, a second list must confirm each removal.
                destroyed = nomad.await_totals(patience=600)["expected"].get("task.destroy", 0)
            yield stall_row(f"  a resync that finds {destroyed:,} tasks destroyed", waits)
            with timing_the_loop(ours) as waits:
                for _ in range(2):
                    nomad.control("play", rate=RATE, updates=bench.size(8 * RATE))
                    ask(ours, "/metrics")
            nomad.await_totals()
            yield stall_row(f"  {RATE:,} updates a second, with gauges and scrapes", waits)
    yield at_most(f"Restart from that checkpoint, of {show(saved / MIB, 'MiB')}", restart, 3, "s")


def growth(bench: Bench) -> Iterator[Row]:
    """What grows is what dominates the cost, and no cap on series hides it."""
    uncapped = {"max_series": 5_000_000}
    shapes = {
        "allocations": (100_000, lambda n: {"allocations": n}),
        "jobs": (5000, lambda n: {"allocations": 3 * n, "jobs": n}),
        "nodes": (5000, lambda n: {"allocations": 3 * n, "nodes": n}),
        # A job on a node makes three or four series, and is placed there about three times.
        "series": (25_000, lambda n: {"allocations": 0, "updates": 4 * n, "jobs": 50,
                                      "nodes": max(n // 170, 1)}),
    }
    for name, (base, shape) in shapes.items():
        count = bench.size(base)
        small, large = (follow(bench, "mixed", options=uncapped, **shape(n))
                        for n in (count, 10 * count))
        cpu, size = large.cpu / small.cpu, large.peak_bytes / small.peak_bytes
        yield Row(f"Ten times {count:,} {name}: CPU, memory", f"{cpu:.1f}x, {size:.1f}x",
                  "about 10x at most", max(cpu, size) <= 12)
