"""Measurements of `tasktally status`, and of the routes that the page asks for."""

import json
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from bench import MIB, Bench, Failure, Row, at_most, check_totals, show
from processes import run_to_end
from servers import Daemon, fake_nomad, get

KEPT_FAILURES = 10_000


def ask(ours: Daemon, path: str) -> bytes:
    status, body = get(ours.port, path)
    if status != 200:
        raise Failure(f"{path} answered {status}")
    return body


def read_view(bench: Bench, ours: Daemon) -> None:
    """Asks what the page asks, and for every failure, of which the daemon keeps all it may."""
    kept = bench.size(KEPT_FAILURES)
    status = json.loads(ask(ours, "/api/v1/status"))
    if not status["jobs"]:
        raise Failure("the status has no jobs")
    for path in (f"status?job={quote(status['jobs'][0]['job'])}", "status?job=no-such-job",
                 f"status?node={status['nodes'][0]['node_id']}", "history", "search?q=1"):
        ask(ours, f"/api/v1/{path}")
    # Parsing these megabytes would hold up the thread that times the loop.
    listed = ask(ours, f"/api/v1/failures?limit={kept}").count(b'"alloc_id":')
    check_totals({"the number of failures": listed}, {"the number of failures": kept})


def check_status(answer: dict[str, Any], jobs: dict[str, Any], nodes: int) -> None:
    """`jobs` is what the load generator has placed. A job whose allocations ended is broken."""
    if answer["health"]["state"] != "ok":
        raise Failure(f"the status is not whole: {answer['health']['summary']}")
    running = {name: 0 if job["ended"] else job["allocations"] for name, job in jobs.items()}
    broken = {name for name, job in jobs.items() if job["ended"] and job["allocations"]}
    # They all ended together, which may be one more problem.
    own = [problem for problem in answer["problems"] if problem["kind"] != "shared_cause"]
    check_totals(answer["totals"] | {"problems": len(own)},
                 {"jobs": len(jobs), "nodes": nodes, "problems": len(broken),
                  "allocations": sum(running.values())})
    if wrong := broken ^ {problem.get("job") for problem in own}:
        raise Failure(f"the problems are wrong about {wrong}")
    for row in answer["jobs"]:
        check_totals(row, {"running": running[row["job"]],
                           "desired": jobs[row["job"]]["allocations"]})


def status(bench: Bench) -> Iterator[Row]:
    count, jobs, nodes = bench.size(100_000), max(bench.size(2000), 50), bench.size(2000)
    output = bench.work / "status.json"
    with fake_nomad(bench, "services", allocations=count, jobs=jobs, nodes=nodes) as nomad:
        began = time.monotonic()
        cost = run_to_end([bench.tasktally, "status", "--format", "json",
                           "--nomad", f"http://127.0.0.1:{nomad.port}"], output)
        wall = time.monotonic() - began
        check_status(json.loads(output.read_text()), nomad.control("jobs"), nodes)
    yield Row(f"status on {count:,} allocations, {jobs:,} services, {nodes:,} nodes",
              f"{show(wall, 's')} (CPU {show(cost.cpu, 's')})", "at most 5 s", wall <= 5)
    yield at_most("  peak memory", cost.peak_bytes / MIB, 64, "MiB")
