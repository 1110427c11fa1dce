"""Measurements of the daemon as time passes."""

import time
from collections.abc import Iterator

from bench import MIB, Bench, Failure, Row, at_most, show
from sampling import sampling
from servers import daemon, fake_nomad
from view import KEPT_FAILURES, read_view

RATE = 15_000


def storm(bench: Bench) -> Iterator[Row]:
    standing, rate = bench.size(100_000), 1000 if bench.smoke else RATE
    with (fake_nomad(bench, "mixed", allocations=standing, nodes=30) as nomad,
          daemon(bench, nomad) as ours):
        ours.await_sync(standing)
        cpu = ours.cpu()
        played = nomad.control("play", rate=rate, updates=int(rate * bench.seconds(70)))
        report = nomad.await_totals()
        cpu = ours.cpu() - cpu
    statsd = report["statsd"]
    yield at_most(f"{played['updates'] / played['seconds']:,.0f} updates a second for "
                  f"{played['seconds']:.0f} s, checkpoint on", 100 * cpu / played["seconds"], 35,
                  "% of a core")
    yield Row("  transitions lost", "0", "0")  # otherwise await_totals has failed
    yield at_most(f"  99% arrive within, with {statsd['series']:,} active series",
                  statsd["p99Milliseconds"], 1100, "ms")
    yield Row("  furthest behind the stream's schedule", show(played["worstLag"] * 1000, "ms"))


def trickle(bench: Bench) -> Iterator[Row]:
    """Too few transitions for an early flush, so some wait for the whole interval."""
    with fake_nomad(bench, "mixed", allocations=0) as nomad, daemon(bench, nomad) as ours:
        ours.await_sync(0)
        nomad.control("play", rate=1000, updates=int(1000 * bench.seconds(20)))
        statsd = nomad.await_totals()["statsd"]
    yield at_most(f"1,000 updates a second: the slowest of {statsd['timed']:,} starts",
                  statsd["longestMilliseconds"], 1100, "ms")


def idle(bench: Bench) -> Iterator[Row]:
    standing = bench.size(1000)
    with fake_nomad(bench, "mixed", allocations=standing) as nomad, daemon(bench, nomad) as ours:
        ours.await_sync(standing)
        time.sleep(bench.seconds(2))
        percent = ours.percent_of_core(lambda: time.sleep(bench.seconds(60)))
        nomad.await_totals()
        yield at_most(f"Idle, with {standing:,} allocations", percent, 0.1, "% of a core")
        yield at_most("  peak memory", ours.peak_memory() / MIB, 20, "MiB")


def idle_with_failures(bench: Bench) -> Iterator[Row]:
    """Of the same 1,000 allocations, 400 have crashed 36 times each, which overfills the log."""
    standing, kept = bench.size(600), bench.size(KEPT_FAILURES)
    with (fake_nomad(bench, "failing", allocations=standing) as nomad,
          daemon(bench, nomad, listen=True, keep_failures=kept) as ours):
        ours.await_sync(standing)
        nomad.control("play", rate=2000, updates=bench.size(400))
        nomad.await_totals()
        time.sleep(bench.seconds(12))
        yield at_most(f"  with --listen and {kept:,} failures kept",
                      ours.peak_memory() / MIB, 24, "MiB")
        read_view(bench, ours)
        yield Row("  once all of those were asked for",
                  show(ours.peak_memory() / MIB, "MiB"))


def usage(bench: Bench) -> Iterator[Row]:
    running, window = bench.size(5000), bench.seconds(30)
    with (fake_nomad(bench, "running", allocations=running, nodes=100) as nomad,
          daemon(bench, nomad, usage=True) as ours):
        ours.await_sync(running)
        ours.wait_until(lambda: nomad.control("report")["statsServed"] > 0)
        before = nomad.control("report")["statsServed"]
        percent = ours.percent_of_core(lambda: time.sleep(window))
        served = nomad.await_totals()["statsServed"] - before
    if not bench.smoke and served < 0.95 * running * window / 10:
        raise Failure(f"only {served} allocations were asked for their usage in {window} s")
    yield at_most(f"--usage, {running:,} running allocations every 10 s", percent, 10,
                  "% of a core")


def churn(bench: Bench) -> Iterator[Row]:
    """Both rise until a list shows what was collected, so the peaks of two halves are compared."""
    count, retained, state = bench.size(5_000_000), 20_000, bench.new_path("state.db")
    with (fake_nomad(bench, "short", retain=retained) as nomad,
          daemon(bench, nomad, state=state, resync_interval="1s") as ours):
        ours.await_sync(0)

        def sizes() -> tuple[int, int]:
            return ours.memory(), sum(path.stat().st_size for path in state.parent.iterdir())

        with sampling(sizes, 0.05 if bench.smoke else 0.5) as samples:
            nomad.control("play", updates=2 * count, rate=RATE)
        placed = nomad.await_totals(patience=300)["placed"]
    yield Row(f"{placed:,} short allocations, collected behind the newest {retained:,}", "")
    for name, values in zip(("memory", "state file"), zip(*samples)):
        half = len(values) // 2
        early, late = max(values[:half + 1]), max(values[half:])
        yield Row(f"  {name}, peak in each half",
                  f"{show(early / MIB, 'MiB')}, {show(late / MIB, 'MiB')}", "levels off",
                  late <= 1.2 * early)
